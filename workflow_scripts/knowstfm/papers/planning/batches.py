"""Which rule runs a cell, and with which others it shares a Slurm submission.

A submission waits for the inputs of all its jobs. So only cells that wait for the same data set, pretraining and
graph go together, and a failure upstream holds back no cell that could have run.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from knowstfm.papers.knowstfm.grid import BASELINE_ARM, Cell, Grid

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


def batch_sizes(grid: Grid, cells: Iterable[Cell]) -> Counter[Batch]:
    return Counter(batch_of(grid, cell) for cell in cells)
