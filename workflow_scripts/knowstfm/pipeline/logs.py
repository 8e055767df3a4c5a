"""A job's log file."""

import atexit
import gc
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from os import PathLike
from pathlib import Path


@contextmanager
def logged(path: str | PathLike[str]) -> Iterator[None]:
    """Send a job's prints, log records and warnings to its log. Progress bars stay on the terminal.

    A failure's cause is shown on the terminal in one line, and its traceback goes to the log.
    """
    skip_last_collection()
    with Path(path).open("w", buffering=1, encoding="utf-8") as log, redirect_stdout(log):
        logging.basicConfig(stream=log, level=logging.INFO, format="%(asctime)s %(message)s", force=True)
        logging.captureWarnings(True)
        try:
            yield
        except Exception as error:
            report_failure(error)
            sys.exit(1)


def report_failure(error: Exception) -> None:
    """Inside `logged`: the cause on the terminal, and the traceback in the log."""
    print("".join(traceback.format_exception_only(error)), end="", file=sys.stderr)
    with suppress(OSError):  # the cause may be a full disk
        traceback.print_exception(error, file=sys.stdout)


def skip_last_collection() -> None:
    """For a process of our own, which closes its files itself."""
    atexit.register(_spare_all_objects)


def _spare_all_objects() -> None:
    if "triton" not in sys.modules:  # any optimiser imports it, and it would list all that is spared as leaks
        gc.freeze()
