"""Keeping a failure to its own cells.

Jobs that share a submission share its fate: when one fails, Snakemake deletes the outputs of all. So a cell keeps its
journal until the run ends, which spares a retry the finished work. And a cell that fails again leaves an empty file
in place of its scores, which lets the others finish. The end of the run clears both away.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from knowstfm.pipeline.location import WORKFLOW
from knowstfm.pipeline.logs import report_failure


def journal_of(output: str | PathLike[str]) -> Path:
    return Path(output).with_suffix(".journal.json")


@contextmanager
def sparing_the_batch(output: str, attempt: int) -> Iterator[None]:
    """The first failure counts as one, since a retry with more memory may get past it."""
    try:
        yield
    except Exception as error:
        if attempt == 1:
            raise
        report_failure(error)
        Path(output).write_bytes(b"")


def has_scores(path: str | PathLike[str]) -> bool:
    return Path(path).exists() and Path(path).stat().st_size > 0


def forget_saves(checkpoint: str) -> None:
    """Delete the saved state that a search trial kept in case its batch failed."""
    for save in Path(checkpoint).parent.glob(f"{Path(checkpoint).name}.*.resume"):
        save.unlink()


def clear_runs(folder: str) -> list[Path]:
    """Delete the journals of finished cells and the empty files of failed ones. Returns the failed ones."""
    failed = []
    for output in sorted(Path(folder).rglob("[!.]*.parquet")):
        if has_scores(output):
            journal_of(output).unlink(missing_ok=True)
        else:
            output.unlink()
            failed.append(output)
    return failed


def build_from_stored(targets: Iterable[str], config: Mapping[str, Any]) -> bool:
    """Make these files from the runs that have finished, in a Snakemake of its own. Returns whether all were made."""
    with TemporaryDirectory() as folder:
        (settings := Path(folder, "config.json")).write_text(json.dumps({**config, "stored": True}))
        command = [sys.executable, "-m", "snakemake", *sorted(targets), "--snakefile", str(WORKFLOW / "Snakefile")]
        command += ["--profile", "none", "--cores", "1", "--scheduler", "greedy", "--forceall", "--keep-going"]
        command += ["--nolock", "--no-hooks", "--quiet", "all", "--configfile", str(settings)]
        return subprocess.run(command).returncode == 0
