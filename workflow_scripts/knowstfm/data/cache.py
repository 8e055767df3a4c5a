"""Where downloads and parsed graphs are kept between runs."""

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The user's cache folder, or the one that KNOWSTFM_CACHE names. With a read-only home, one for this run alone."""
    if chosen := os.environ.get("KNOWSTFM_CACHE"):
        return Path(chosen)
    usual = user_cache_path("knowstfm")
    return usual if usual.is_dir() or can_write_in(usual) else Path(_passing_folder().name)


def can_write_in(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def _passing_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="knowstfm-")
