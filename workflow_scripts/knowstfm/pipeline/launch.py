"""Starting the packaged Snakemake workflow, in an environment that suits its jobs."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from knowstfm.data.locations import cache_dir, can_write_in
from knowstfm.io.messages import needs_extra
from knowstfm.pipeline.cluster import snakemake_options, user_profile
from knowstfm.pipeline.location import WORKFLOW
from knowstfm.pipeline.tethered import run_tethered


def run_workflow(arguments: list[str], terse: bool = False) -> int:
    """Run Snakemake. A preset that is not here is the packaged one, and the packaged profile is copied here."""

    def located(flag: str, value: str) -> str:
        if flag == "--profile" and value != "none":
            return str(user_profile(value))
        is_packaged = value.startswith("presets/") and not Path(value).exists() and (WORKFLOW / value).exists()
        return str(WORKFLOW / value) if is_packaged else value

    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    words = [located(flag, value) for flag, value in zip(["", *words], words, strict=False)]
    if snakemake_options(words).get("executor") == "slurm":
        with needs_extra("slurm", "Submitting to Slurm"):
            import snakemake_executor_plugin_slurm  # noqa: F401
    if not any(word.startswith(("-c", "-j", "--cores", "--jobs", "--profile")) for word in words):
        words += ["--cores", "all"]
    # Scripts are run by the `python` on the path, which is another one if this environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    environment = {**os.environ, "PATH": path, "KNOWSTFM_CACHE": str(cache_dir().absolute())}
    with TemporaryDirectory(prefix="knowstfm-") as spare:
        if not can_write_in(user_cache_path("snakemake")):  # a read-only home
            environment |= dict.fromkeys(["XDG_CACHE_HOME", "XDG_STATE_HOME", "MPLCONFIGDIR"], spare)
        module = "knowstfm.pipeline.terse" if terse else "snakemake"
        return run_tethered(module, ["--snakefile", str(WORKFLOW / "Snakefile"), *words], environment)
