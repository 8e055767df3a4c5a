"""Where downloads and parsed graphs are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """The user's cache folder, or the one that KNOWSTFM_CACHE names."""
    return Path(os.environ.get("KNOWSTFM_CACHE") or user_cache_path("knowstfm"))
