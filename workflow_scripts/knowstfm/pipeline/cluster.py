"""Where jobs run: the Slurm cluster as the user's profile describes it, and the device that a job has there."""

import json
import os
import shutil
import subprocess
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import yaml
from platformdirs import site_config_dir, user_config_dir

from knowstfm.pipeline.config import ConfigError
from knowstfm.pipeline.location import WORKFLOW

# A submitted job reads the Snakefile again, but not the profile. It finds the cluster in this variable.
INHERITED = "KNOWSTFM_CLUSTER"
_MINUTES_IN = (24 * 60, 60, 1, 1 / 60)  # a day, an hour, a minute and a second, as sinfo prints them
_GPUS_OF_AN_ALLOCATION = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE")


@dataclass(frozen=True)
class Cluster:
    """The defaults describe a run on one machine."""

    submits: bool = False
    partition_file: str | None = None
    partitions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    gres: str | None = None
    batch_sizes: Mapping[str, int] = field(default_factory=dict)  # the profile's `group-components`

    @classmethod
    def of_this_run(cls, arguments: Sequence[str]) -> Cluster:
        """From Snakemake's command line. Every job that this process starts gets the same answer."""
        if INHERITED not in os.environ:
            os.environ[INHERITED] = json.dumps(asdict(cls.from_command(arguments)))
        return cls(**json.loads(os.environ[INHERITED]))

    @classmethod
    def from_command(cls, arguments: Sequence[str]) -> Cluster:
        options = snakemake_options(arguments)
        if options.get("executor") != "slurm":
            return cls()
        file, sizes = options.get("slurm-partition-config"), options.get("group-components")
        totals = options.get("resources") or {}
        if sizes and not (totals.get("turn") == 1 if isinstance(totals, dict) else "turn=1" in totals):
            raise ConfigError(
                "Jobs that share a submission would all run at once, and ask for a GPU each. Put `turn: 1` under "
                "`resources` in the profile. `--resources` replaces that mapping, so it needs `turn=1` too."
            )
        try:
            described = yaml.safe_load(Path(file).read_bytes()) if file else {"partitions": {}}
            partitions = {str(name): dict(limits) for name, limits in described["partitions"].items()}
        except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
            raise ConfigError(f"{file} should list `partitions`, as docs/clusters.md shows: {error!r}.") from error
        return cls(True, file, partitions, described.get("gres"), sizes if isinstance(sizes, dict) else {})

    @property
    def has_gpus(self) -> bool:
        """Without a list of partitions, a job that could use a GPU asks for one."""
        return not self.partitions or any(limits.get("max_gpu") for limits in self.partitions.values())

    def longest_minutes(self, gpu: bool) -> int | None:
        """The longest that a job may ask for, if the partitions that would take it all state that in minutes."""
        fitting = [each for each in self.partitions.values() if bool(each.get("max_gpu")) == gpu]
        limits = [each.get("max_runtime", "unlimited") for each in fitting or self.partitions.values()]
        return max(limits) if limits and all(isinstance(limit, int) for limit in limits) else None

    def check_partitions(self, gpu: bool) -> None:
        """Refuse partitions that Slurm does not have, or that lack the GPUs which jobs will ask for."""
        # A partition of another cluster is unknown to this one's sinfo.
        own = {name: each for name, each in self.partitions.items() if not any("cluster" in key for key in each)}
        if not own:
            return
        found = slurm_partitions()
        used = [name for name in own if gpu or not own[name].get("max_gpu")]
        faults = [f"there is no partition {name!r}" for name in used if name not in found]
        faults += [
            f"{name!r} has no GPUs"
            for name in own
            if gpu and own[name].get("max_gpu") and name in found and not found[name]["max_gpu"]
        ]
        if faults:
            lines = yaml.safe_dump({"partitions": found}, default_flow_style=None, sort_keys=False)
            raise ConfigError(
                f"{self.partition_file} does not fit this cluster: {'; '.join(faults)}. "
                f"Replace its partitions by those of these that you may use:\n\n{lines}"
            )


def slurm_partitions() -> dict[str, dict[str, int]]:
    """This cluster's partitions, with their limits as the profile states them."""
    try:
        command = ["sinfo", "--all", "--noheader", "--format=%R|%l|%G"]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", "") or error
        raise ConfigError(f"Slurm does not answer here. Run this on a login node. The cause: {cause}") from error
    found: dict[str, dict[str, int]] = {}
    for line in listing.splitlines():  # one for each kind of node
        name, time, resources = line.split("|")
        limits = found.setdefault(name, {})
        if time[:1].isdigit():
            parts = map(int, reversed(time.replace("-", ":").split(":")))
            limits["max_runtime"] = int(sum(n * unit for n, unit in zip(parts, reversed(_MINUTES_IN), strict=False)))
        limits["max_gpu"] = max(limits.get("max_gpu", 0), int("gpu" in resources))
    return found


def user_profile(name: str) -> Path:
    """The absolute path of the user's profile of that name.

    If the user has none and the workflow does, that one is first copied to the working directory, to be edited there.
    """
    if not _find_profile(name) and (WORKFLOW / name / "config.yaml").is_file():
        shutil.copytree(WORKFLOW / name, name, ignore=shutil.ignore_patterns("*.sh"), dirs_exist_ok=True)
    if not (found := _find_profile(name)):
        raise ConfigError(f"There is no profile {name!r} here or in {user_config_dir('snakemake')}.")
    return (found if Path(name).is_file() else found.parent).absolute()


def _find_profile(name: str) -> Path | None:
    """The file of a profile's options, sought where Snakemake seeks it."""
    for folder in ("", user_config_dir("snakemake"), site_config_dir("snakemake")):
        place = Path(folder, name)
        files = [place] if place.is_file() else sorted([*place.glob("config*.yaml"), *place.glob("profile*.yaml")])
        if files:
            return files[-1]
    return None


def snakemake_options(arguments: Sequence[str]) -> dict[str, Any]:
    """The options of the profiles, and over them those of the command line that say where jobs go."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", action="append")
    parser.add_argument("--executor", "-e")
    parser.add_argument("--resources", "--res", nargs="+")
    parser.add_argument("--slurm-partition-config", dest="slurm-partition-config")
    given = vars(parser.parse_known_args(arguments)[0])
    options: dict[str, Any] = {"slurm-partition-config": os.environ.get("SNAKEMAKE_SLURM_PARTITIONS")}
    for name in given.pop("profile") or filter(None, [os.environ.get("SNAKEMAKE_PROFILE")]):
        if file := _find_profile(name):
            options |= (stated := yaml.safe_load(file.read_bytes()))
            if (beside := file.parent / stated.get("slurm-partition-config", "")).is_file():
                options["slurm-partition-config"] = str(beside)
    return options | {key: value for key, value in given.items() if value}


def machine_settings(config: Mapping[str, Any], resources: Mapping[str, Any]) -> dict[str, Any]:
    """`compile`, and the `device` that the job really has. They change rounding at most, so they rerun nothing."""
    from knowstfm.models.device import choose_device  # imports torch

    return {"device": str(choose_device(job_device(config["device"], resources))), "compile": config["compile"]}


def job_device(setting: str, resources: Mapping[str, Any]) -> str:
    """The device for a job to ask for. One that Slurm gave a GPU asks for "cuda", and so never falls back."""
    if not resources.get("gpu") and "gpu" not in (resources.get("gres") or ""):
        return "cpu"
    given = any(os.environ.get(name) for name in _GPUS_OF_AN_ALLOCATION)
    return "cuda" if given and setting == "auto" else setting
