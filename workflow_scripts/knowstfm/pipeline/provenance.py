"""What a run was started with. Each score row also holds its own settings, seed, code digest and input checksums."""

import platform
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from knowstfm import __version__
from knowstfm.io.storage import write_record
from knowstfm.pipeline.location import WORKFLOW


def record_start(config: Mapping[str, Any], folder: str) -> None:
    """Write a file for this start, named by its time."""
    commit = None
    if (WORKFLOW / ".git").exists():
        with suppress(OSError):
            describe = ["git", "-C", str(WORKFLOW), "describe", "--always", "--dirty", "--abbrev=40"]
            commit = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    record = {
        "command": sys.argv,
        "version": __version__,
        "commit": commit,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "packages": {package.name: package.version for package in distributions()},
        "config": config,
    }
    write_record(record, Path(folder) / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}.json")
