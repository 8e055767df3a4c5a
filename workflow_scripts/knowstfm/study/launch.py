"""Starting the packaged Snakemake workflow."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from knowstfm.data.cache import cache_dir, can_write_in
from knowstfm.files import atomic_path
from knowstfm.models.memory import REUSE_MEMORY
from knowstfm.pipeline.cluster import user_profile
from knowstfm.pipeline.config import validate
from knowstfm.pipeline.location import WORKFLOW
from knowstfm.pipeline.tethered import run_tethered
from knowstfm.study.folder import CONFIG

_PATHS = ("data", "samples", "graph", "descriptions", "qids", "hgnc", "platform", "model")
_KEYWORDS = ("primekg", "wikidata", "none", "default")


def study_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The config's `study` section for a command line: checked, with its defaults, and with absolute paths."""
    defaults = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())["study"]
    settings = defaults | given
    for key in settings.keys() & _PATHS:
        if settings[key] and settings[key] not in _KEYWORDS and Path(settings[key]).exists():
            settings[key] = str(Path(settings[key]).absolute())
    if settings.get("qids"):
        settings["qids"] = str(Path(settings["qids"]).absolute())
    validate({"study": settings})
    return settings


def run_study(settings: dict[str, Any], folder: Path, cores: int | None, extra: list[str]) -> int:
    """Write the config into `folder` and build the report there. What is up to date is kept."""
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
            quiet = ["--quiet", "rules", "reason", "host", *([] if extra else ["progress"])]
            return run_workflow(["study", *place, *quiet, "--nolock", "--rerun-incomplete", *local, *extra])
    except Timeout:
        raise ValueError(f"Another study is running in {folder}. Wait for it, or choose another --out.") from None


def run_workflow(arguments: list[str]) -> int:
    """Run Snakemake. A preset that is not here is the packaged one, and the packaged profile is copied here."""

    def located(flag: str, value: str) -> str:
        if flag == "--profile" and value != "none":
            return str(user_profile(value))
        is_packaged = value.startswith("presets/") and not Path(value).exists() and (WORKFLOW / value).exists()
        return str(WORKFLOW / value) if is_packaged else value

    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    words = [located(flag, value) for flag, value in zip(["", *words], words, strict=False)]
    if not any(word.startswith(("-c", "-j", "--cores", "--jobs", "--profile")) for word in words):
        words += ["--cores", "all"]
    # Scripts are run by the `python` on the path, which is another one if this environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    environment = {**REUSE_MEMORY, **os.environ, "PATH": path, "KNOWSTFM_CACHE": str(cache_dir().absolute())}
    with TemporaryDirectory(prefix="knowstfm-") as spare:
        if not can_write_in(user_cache_path("snakemake")):  # a read-only home
            environment |= dict.fromkeys(["XDG_CACHE_HOME", "XDG_STATE_HOME", "MPLCONFIGDIR"], spare)
        return run_tethered("snakemake", ["--snakefile", str(WORKFLOW / "Snakefile"), *words], environment)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
