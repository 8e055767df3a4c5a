"""How long each pretraining recipe takes to reach one validation loss, and what share of a step sampling takes.

Times are CPU seconds on one thread. Run `python benchmarks/pretraining.py`; it takes about five minutes.
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from knowstfm.models.catalog import build_backbone
from knowstfm.pretrain.loop import episode_loss, pretrain
from knowstfm.pretrain.recipes import build_recipe
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.causal.samplers import FAMILIES
from knowstfm.priors.draw import Draw, Prior

TINY = {"width": 32, "heads": 2, "hidden": 64, "layers": 3}
SMALL_TABLES = {"nodes": [3, 7], "support_rows": [32, 64], "query_rows": 32}
PRIOR = build_prior(
    {
        "generator": "graph",
        "weights": {"erdos_renyi": 1},
        "families": {"erdos_renyi": {"max_classes": 4}},
        "shape": SMALL_TABLES,
    }
)
VALIDATION = [PRIOR(Draw(seed=1, index=index, total=100, tables=4)) for index in range(100)]
PAPER_STEPS = (3000, 6000)  # its own budget, and twice that
FAST_STEPS = (100, 200, 400, 800)  # separate runs, because the schedule depends on the length


def timed(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def train(label: str, checks: tuple[int, ...], pre_norm: bool, name: str, **overrides: Any) -> None:
    """Print the training time so far, and the validation loss, at each step in `checks`."""
    recipe = build_recipe(name, steps=checks[-1], precision="float32", **overrides)
    torch.manual_seed(recipe.seed)
    model = build_backbone("nanotabpfn-small", **TINY, pre_norm=pre_norm)
    start = time.process_time()

    @torch.no_grad()
    def report(done: int) -> None:
        nonlocal start
        if done in checks:
            seconds = time.process_time() - start
            loss = np.mean([episode_loss(model, episode).item() for episode in VALIDATION])
            print(f"{label:28} {done:5} steps {seconds:6.1f} s  loss {loss:.3f}", flush=True)
            start = time.process_time() - seconds

    with TemporaryDirectory() as folder:
        pretrain(model, PRIOR, recipe, Path(folder, "model"), device="cpu", after_step=report)


def sampling_share(prior: Prior, settings: dict[str, Any], draws: int, tables: int) -> float:
    """Against the forward and backward pass alone, which understates a step."""
    model, episodes = build_backbone("nanotabpfn-small", **settings), []
    sampling = timed(lambda: episodes.extend(prior(Draw(0, index, draws, tables)) for index in range(draws)))
    return sampling / timed(lambda: [episode_loss(model, episode).backward() for episode in episodes])


def main() -> None:
    torch.set_num_threads(1)
    torch.optim.AdamW([torch.zeros(1, requires_grad=True)])  # the first optimiser spends a second on imports
    print(f"guessing: loss {np.mean([np.log(episode.task.classes) for episode in VALIDATION]):.3f}")
    train("paper", PAPER_STEPS, False, "paper")
    train("paper, learning rate 2e-3", (400, 800, 1600), False, "paper", learning_rate=2e-3)
    for steps in FAST_STEPS:
        train("fast", (steps,), True, "fast")
    train("fast without Muon", FAST_STEPS[-1:], True, "fast", muon_learning_rate=None)
    train("fast without pre-norm", FAST_STEPS[-1:], False, "fast")
    train("fast without the cool-down", FAST_STEPS[-1:], True, "fast", cooldown=0)
    for family in FAMILIES:
        prior = build_prior({"generator": "graph", "weights": {family: 1}, "shape": SMALL_TABLES | {"nodes": [5, 12]}})
        print(f"sampling {family}: {sampling_share(prior, TINY, draws=30, tables=4):.1%} of a step")


if __name__ == "__main__":
    main()
