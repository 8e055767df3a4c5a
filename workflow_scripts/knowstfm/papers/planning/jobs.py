"""The job that runs a cell: its rule, its parameters, its estimated time, and with which others it is submitted.

A Slurm submission waits for the inputs of all its jobs. So only cells that wait for the same data set, pretraining and
graph go together, and a failure upstream holds back no cell that could have run.
"""

from collections.abc import Mapping
from functools import cache
from math import ceil, prod
from typing import Any, NamedTuple

from knowstfm.io.storage import checksum
from knowstfm.models.catalog import DEFAULT_WEIGHTS
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.grid import BASELINE_ARM, Cell, Grid
from knowstfm.pipeline.cluster import Cluster
from knowstfm.pipeline.digest import model_code
from knowstfm.pretrain.recipes import build_recipe

# Rule -> the name of its groups. slurm/config.yaml says how large each may be.
GROUPS = {
    "run_arm": "graph-{dataset}-{model}",  # tuned on the track's graph
    "run_arm_without_graph": "plain-{dataset}-{model}",
    "run_arm_apart": "arm-{dataset}-{model}-{arm}",  # a sweep, or tuned on a graph of its own
    "run_untuned": "untuned-{dataset}-{model}",
    "run_untuned_on_graph": "untuned-graph-{dataset}-{model}",
    "run_untuned_ready": "ready-{dataset}",  # a model that waits for no pretraining
    "run_baseline": "ready-{dataset}",
}
TRIALS, TRIAL_SCORES = "trials", "trial-scores"  # the groups of the graph-prior study
# The estimator can read graph files, but a job is handed an index.
_NEVER_RUN = ("knowstfm.graphs.edge_lists", "knowstfm.graphs.primekg")
# Seconds for one table in one training step.
GPU_PACE = 0.055  # the KnowsTFM paper's slowest pretraining takes 0.22 s for a step of four tables
CPU_PACE = 1.0  # the largest nano backbone at 200 rows, on one core (docs/performance.md)
FRONTIER_FACTOR = 4  # assumed, as no frontier model has been timed with its real weights
STEPS_IN_A_PREDICTION = 3  # what fitting without tuning, and predicting, cost in training steps
START_SECONDS = 30  # imports and reading, on a network disk
MARGIN = 2  # a job asks for this multiple of its estimate
LEAST_MINUTES = 5  # a job may be alone in its submission, on a node that has cached nothing


class Batch(NamedTuple):
    kind: str  # the group's name in slurm/config.yaml
    name: str


def rule_of(grid: Grid, model: str, arm: str) -> str:
    if arm == BASELINE_ARM:
        return "run_baseline"
    entry = grid.config["arms"][arm]
    if entry["adaptation"] == "none":
        if "graph" in entry:
            return "run_untuned_on_graph"
        return "run_untuned" if "prior" in grid.config["models"][model] else "run_untuned_ready"
    if "sweep" in entry or entry.get("graph", "track") != "track":
        return "run_arm_apart"
    return "run_arm" if "graph" in entry else "run_arm_without_graph"


def model_rules(grid: Grid) -> dict[str, tuple[list[str], list[str]]]:
    """Each rule that runs a model, with its models and its arms. It takes every pair of them."""
    pairs = [(model, arm) for model in grid.config["models"] for arm in grid.config["arms"]]
    rules = {}
    for rule in GROUPS.keys() - {"run_baseline"}:
        own = [pair for pair in pairs if rule_of(grid, *pair) == rule]
        rules[rule] = sorted({model for model, _ in own}), sorted({arm for _, arm in own})
    return dict(sorted(rules.items()))


def batch_of(grid: Grid, cell: Cell) -> Batch:
    kind = GROUPS[rule_of(grid, cell.model, cell.arm)]
    return Batch(kind, kind.format(**cell._asdict()))


def arm_entry(available: Availability, cell: Cell) -> dict[str, Any]:
    """The fields of an `Arm`, but for its files. They hold only what decides the result, so nothing else reruns it."""
    grid, config = available.grid, available.config
    arm = config["arms"][cell.arm]
    settings = grid.settings(grid.tracks[cell.dataset], cell.model, cell.arm)
    if arm["adaptation"] != "none":
        settings["precision"] = config["precision"]
    entry = {"settings": settings} | {key: arm[key] for key in ("sweep", "control") if key in arm}
    if arm.get("control") in ("random", "shuffled"):
        entry["control_seed"] = config["control_seed"]
    if (density := available.borrowed_density(cell)) is not None:
        entry["density"] = density
    return entry


def arm_code(model: Mapping[str, Any], script: str = "finetune/run_arm.py") -> str:
    digest = model_code(script, model.get("backbone"), _NEVER_RUN)
    return f"{digest}+{_shipped_weights()}" if model.get("weights") == "default" else digest


@cache
def _shipped_weights() -> str:
    return checksum(DEFAULT_WEIGHTS)[:16]


class Work(NamedTuple):
    """What one job computes."""

    table_steps: float
    trains: bool = False  # only training is worth a GPU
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
