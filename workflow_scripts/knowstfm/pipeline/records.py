"""The small JSON files that jobs hand to one another."""

import json
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from knowstfm.files import atomic_path, check_version

FORMAT_VERSION = 1


def write_record(record: Mapping[str, Any], path: str | PathLike[str]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, **record}) + "\n")


def read_record(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        record = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error}). Delete it, and the next run makes it again.") from error
    check_version(path, record.pop("format_version"), FORMAT_VERSION)
    return record


def read_records(paths: Iterable[str]) -> dict[str, dict[str, Any] | None]:
    """By the file's name without its suffix. None stands for a file that is not there."""
    return {path.stem: read_record(path) if path.exists() else None for path in map(Path, paths)}
