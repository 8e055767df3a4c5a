"""Our own files: written whole or not at all, whatever a kill or a full disk does, and each with a version."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import escape
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

if TYPE_CHECKING:
    import h5py

VERSION_KEY = "format_version"
FIRST_VERSION = 1  # a format that has changed since passes its own number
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


def check_version(path: str | PathLike[str], found: object, known: int = FIRST_VERSION) -> None:
    if not isinstance(found, Integral) or int(found) > known:
        raise ValueError(f"{path} has format version {found}, and this knowstfm reads up to {known}. Upgrade knowstfm.")


def versioned(header: Mapping[str, Any], version: int = FIRST_VERSION) -> dict[str, Any]:
    return {VERSION_KEY: version, **header}


def checked(path: str | PathLike[str], header: Mapping[str, Any], known: int = FIRST_VERSION) -> dict[str, Any]:
    """A file's header without its version, unless that is too new. People and other tools may leave it out."""
    check_version(path, header.get(VERSION_KEY, FIRST_VERSION), known)
    return {key: value for key, value in header.items() if key != VERSION_KEY}


@contextmanager
def new_hdf5(path: str | PathLike[str]) -> Iterator[h5py.File]:
    import h5py  # here, because the Snakefile imports this module

    # With a chunk cache, HDF5 meets a full disk only while freeing an object, and then crashes the process.
    with atomic_path(path) as scratch, h5py.File(scratch, "w", rdcc_nbytes=0) as file:
        yield file
        file.attrs.update(versioned({}))


def write_record(record: Mapping[str, Any], path: str | PathLike[str]) -> None:
    """One of the small JSON files that jobs hand to one another."""
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(versioned(record)) + "\n")


def read_record(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        record = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}). Delete it, and the next run makes it again.") from error
    return checked(path, record)


def read_records(paths: Iterable[str]) -> dict[str, dict[str, Any] | None]:
    """By the file's name without its suffix. None stands for a file that is not there."""
    return {path.stem: read_record(path) if path.exists() else None for path in map(Path, paths)}


def checksum(path: str | PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
