"""How long jobs take, and what they ask Slurm for. All are estimates from the paces below."""

from collections.abc import Mapping
from math import ceil, prod
from typing import Any, NamedTuple

from knowstfm.papers.knowstfm.grid import BASELINE_ARM, Cell, Grid
from knowstfm.pipeline.cluster import Cluster
from knowstfm.pretrain.recipes import build_recipe

# Seconds for one table in one training step.
GPU_PACE = 0.055  # the KnowsTFM paper's slowest pretraining takes 0.22 s for a step of four tables
CPU_PACE = 1.0  # the largest nano backbone at 200 rows, on one core (docs/performance.md)
FRONTIER_FACTOR = 4  # assumed, as no frontier model has been timed with its real weights
STEPS_IN_A_PREDICTION = 3  # what fitting without tuning, and predicting, cost in training steps
START_SECONDS = 30  # imports and reading, on a network disk
MARGIN = 2  # a job asks for this multiple of its estimate
LEAST_MINUTES = 5  # a job may be alone in its submission, on a node that has cached nothing


class Work(NamedTuple):
    """What one job computes."""

    table_steps: float
    trains: bool = False  # only training repays a GPU
    extra_seconds: float = 0

    def seconds(self, gpu: bool) -> float:
        pace = GPU_PACE if gpu and self.trains else CPU_PACE
        return START_SECONDS + self.extra_seconds + self.table_steps * pace


REHEARSAL = Work(0, trains=True, extra_seconds=270)  # a job of `check`, which also runs on the CPU


def cell_work(grid: Grid, cell: Cell) -> Work:
    """With no early stop, and with the fits one after the other."""
    track = grid.tracks[cell.dataset]
    fits = len(grid.seeds(track, *cell[1:])) * grid.config["folds"]
    if cell.arm == BASELINE_ARM:
        return Work(fits)
    arm = grid.config["arms"][cell.arm]
    fits *= prod(map(len, arm.get("sweep", {}).values()))
    steps = grid.settings(track, cell.model, cell.arm).get("max_steps", 0) + STEPS_IN_A_PREDICTION
    size = FRONTIER_FACTOR if "package" in grid.config["models"][cell.model] else 1
    return Work(fits * steps * size, trains=arm["adaptation"] != "none")


def pretraining_work(recipe: Mapping[str, Any]) -> Work:
    plan = build_recipe(**recipe)
    return Work(plan.steps * plan.batch * plan.accumulate, trains=plan.steps > 0)


def prediction_work(tasks: int, folds: int) -> Work:
    return Work(tasks * folds * STEPS_IN_A_PREDICTION)


def minutes_to_ask(work: Work, cluster: Cluster, gpu: bool, attempt: int, batch_size: int = 1) -> int:
    """Doubled with every retry, but never more than lets the job's whole batch into a partition."""
    minutes = max(ceil(MARGIN * work.seconds(gpu) / 60), LEAST_MINUTES) * 2 ** (attempt - 1)
    longest = cluster.longest_minutes(gpu and work.trains)
    return minutes if longest is None else min(minutes, max(longest // batch_size, 1))
