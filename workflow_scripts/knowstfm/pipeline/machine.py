"""Where and how a job computes. That changes rounding at most, so it is in no rule's params and reruns nothing."""

import os
from collections.abc import Mapping
from typing import Any

_GPUS_OF_AN_ALLOCATION = ("SLURM_STEP_GPUS", "SLURM_JOB_GPUS", "SLURM_GPUS_ON_NODE")


def machine_settings(config: Mapping[str, Any], resources: Mapping[str, Any]) -> dict[str, Any]:
    """`compile`, and the `device` that the job really has. A GPU that it was given and cannot use is an error."""
    from knowstfm.models.device import choose_device  # imports torch

    return {"device": str(choose_device(job_device(config["device"], resources))), "compile": config["compile"]}


def job_device(setting: str, resources: Mapping[str, Any]) -> str:
    """The device for a job to ask for. One that Slurm gave a GPU asks for "cuda", and so never falls back."""
    if not resources.get("gpu") and "gpu" not in (resources.get("gres") or ""):
        return "cpu"
    given = any(os.environ.get(name) for name in _GPUS_OF_AN_ALLOCATION)
    return "cuda" if given and setting == "auto" else setting
