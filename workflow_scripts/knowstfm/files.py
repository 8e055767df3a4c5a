"""Writing files so that a kill or a full disk never leaves half of one, and telling their formats' versions."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape
from numbers import Integral
from os import PathLike
from pathlib import Path
from uuid import uuid4

ABANDONED_SECONDS = 600  # a live writer is never so quiet, so such a scratch file was left by a kill


@contextmanager
def atomic_path(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffixes, which replaces `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    for leftover in target.parent.glob(f".partial-????????-{escape(target.name)}"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                leftover.unlink()
    scratch = target.with_name(f".partial-{uuid4().hex[:8]}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_version(path: str | PathLike[str], found: object, known: int) -> None:
    if not isinstance(found, Integral) or int(found) > known:
        raise ValueError(f"{path} has format version {found}, and this knowstfm reads up to {known}. Upgrade knowstfm.")
