"""The parameters of the job that runs a cell: just those that its result depends on, so that nothing else reruns it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from knowstfm.io.storage import checksum
from knowstfm.models.catalog import DEFAULT_WEIGHTS
from knowstfm.papers.knowstfm.grid import Cell
from knowstfm.papers.knowstfm.supplies import Supplies
from knowstfm.pipeline.digest import model_code

# The estimator can read graph files, but a job is handed an index.
_NEVER_RUN = ("knowstfm.graphs.edge_lists", "knowstfm.graphs.gene_sets", "knowstfm.graphs.primekg")


def arm_entry(supplies: Supplies, cell: Cell) -> dict[str, Any]:
    """The fields of an `Arm`, but for its model and graph, which are files."""
    grid, config = supplies.grid, supplies.config
    arm = config["arms"][cell.arm]
    settings = grid.settings(grid.tracks[cell.dataset], cell.model, cell.arm)
    if arm["adaptation"] != "none":
        settings["precision"] = config["precision"]
    entry = {"settings": settings} | {key: arm[key] for key in ("sweep", "control") if key in arm}
    if arm.get("control") in ("random", "shuffled"):
        entry["control_seed"] = config["control_seed"]
    if (density := supplies.borrowed_density(cell)) is not None:
        entry["density"] = density
    return entry


def arm_code(model: Mapping[str, Any], script: str = "finetune/run_arm.py") -> str:
    digest = model_code(script, model.get("backbone"), _NEVER_RUN)
    return f"{digest}+{_shipped_weights()}" if model.get("weights") == "default" else digest


@cache
def _shipped_weights() -> str:
    return checksum(DEFAULT_WEIGHTS)[:16]
