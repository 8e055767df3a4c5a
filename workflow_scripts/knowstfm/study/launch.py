"""A study's settings, and its run through the workflow."""

import os
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from knowstfm.io.storage import atomic_path
from knowstfm.pipeline.config import validate
from knowstfm.pipeline.launch import run_workflow
from knowstfm.pipeline.location import WORKFLOW
from knowstfm.study.folder import CONFIG, require_evidence_elsewhere

_PATHS = ("data", "samples", "graph", "descriptions", "qids", "hgnc", "platform", "model")
_KEYWORDS = ("primekg", "wikidata", "none", "default")


def study_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The config's `study` section for a command line: checked, with its defaults, and with absolute paths."""
    defaults = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())["study"]
    settings = defaults | given
    for key in settings.keys() & _PATHS:
        if settings[key] and settings[key] not in _KEYWORDS and Path(settings[key]).exists():
            settings[key] = str(Path(settings[key]).absolute())
    if settings.get("evidence"):
        settings["evidence"] = [str(Path(path).absolute()) for path in settings["evidence"]]
    if settings.get("qids"):
        settings["qids"] = str(Path(settings["qids"]).absolute())
    validate({"study": settings})
    return settings


def run_study(settings: dict[str, Any], folder: Path, cores: int | None, extra: list[str]) -> int:
    """Write the config into `folder` and build the report there. What is up to date is kept."""
    require_evidence_elsewhere(folder, settings.get("evidence", []))
    folder.mkdir(parents=True, exist_ok=True)
    cores = cores or _usable_cores()
    on_a_cluster = "--profile" in extra
    # The two jobs that fit models run side by side.
    config = {"name": "study", "threads": 1 if on_a_cluster else max(1, cores // 2), "study": settings | {"out": "."}}
    try:
        # Unlike Snakemake's own lock, this one ends with the process, so a killed study resumes without --unlock.
        with FileLock(folder / ".lock", timeout=0):
            with atomic_path(folder / CONFIG) as scratch:
                scratch.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
            local = [] if on_a_cluster else ["--cores", str(cores), "--scheduler", "greedy"]
            place = ["--directory", str(folder.absolute()), "--configfile", str((folder / CONFIG).absolute())]
            options = ["--quiet", "rules", "reason", "host", "--nolock", "--rerun-incomplete", *local, *extra]
            return run_workflow(["study", *place, *options], terse=not extra)
    except Timeout:
        raise ValueError(f"Another study is running in {folder}. Wait for it, or choose another --out.") from None


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
