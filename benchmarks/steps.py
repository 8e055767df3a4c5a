"""CPU time of one optimiser step: the published computation in stock PyTorch, against the product's."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.nn.functional as F
from knowstfm.adapt.finetune import Run, TuningJob, TuningSettings
from knowstfm.graphs.controls import random_graph
from knowstfm.models.accelerate import Forward, accelerated, call
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import build_backbone
from knowstfm.models.nano.plain import plain_twin
from knowstfm.models.task import Task
from knowstfm.targets.classes import ClassTarget
from torch import Tensor

BACKBONES = ("nanotabpfn-small", "nanotabpfn-base", "nanotabicl-small", "nanotabicl-base")
COLUMNS = 100
ROUNDS = 2  # the sides take turns, so that a busy spell of the machine does not fall on one alone
PRETRAINING_SHAPE = 4, 300, 32  # Tables 6 and 8: a batch, its rows, and the small prior's mean number of columns

type Step = Callable[[Forward], None]


def column_graph() -> Tensor:
    return torch.tensor(random_graph(COLUMNS, 0.05, 0).toarray(), dtype=torch.float32)


def tuning_step(model: Backbone, adaptation: str, rows: int) -> Step:
    table = torch.randn(rows, COLUMNS), torch.arange(rows) % 2, 2
    job = TuningJob(*table, TuningSettings(adaptation), 0, column_graph())
    run = Run(model.requires_grad_(False), job)

    def step(forward: Forward) -> None:
        episode = run.episodes.draw()
        F.cross_entropy(forward(episode.task, run.adapter()).mT, episode.answers).backward()
        run.step()

    return step


def pretraining_step(model: Backbone) -> Step:
    tables, rows, _ = PRETRAINING_SHAPE
    values, labels, support = torch.randn(PRETRAINING_SHAPE), torch.randint(8, (tables, rows)), rows // 2
    task = Task(values[:, :support], labels[:, :support], values[:, support:], ClassTarget(8))
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)

    def step(forward: Forward) -> None:
        F.cross_entropy(forward(task).mT, labels[:, support:]).backward()
        optimiser.step()
        optimiser.zero_grad()

    return step


def fastest(step: Step, forward: Forward, seconds: float) -> float:
    """The best of at least three steps, the first two of which grow the heap, and of as many as fit into `seconds`."""
    times: list[float] = []
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    while len(times) < 3 or sum(times[1:]) < seconds:
        start = clock()
        step(forward)
        times.append(clock() - start)
    return min(times)


def compare(name: str, make_step: Callable[[Backbone], Step], precision: str, compile: bool, seconds: float) -> dict:
    torch.manual_seed(0)
    model = build_backbone(name)
    twin = plain_twin(model)

    def stock(task: Task, weights: dict[str, Tensor] | None = None) -> Tensor:
        return call(twin, weights or {}, task, per_table=False)

    plain_step, fast_step, plain, fast = make_step(twin), make_step(model), math.inf, math.inf
    torch.compiler.reset()  # or a second shape would get a slower graph that serves all shapes
    for _ in range(ROUNDS):
        plain = min(plain, fastest(plain_step, stock, seconds))
        with accelerated(model, precision, compile) as forward:
            fast = min(fast, fastest(fast_step, forward, seconds))
    return {"plain ms": round(1e3 * plain), "ms": round(1e3 * fast), "ratio": round(plain / fast, 1)}


def measure(
    backbones: list[str], sizes: list[int], precision: str, compile: bool, seconds: float = 0.7
) -> Iterator[dict]:
    for name in backbones:
        for adaptation in "full", "knowstfm":
            for rows in sizes:
                step = partial(tuning_step, adaptation=adaptation, rows=rows)
                yield {"backbone": name, "step": adaptation, "rows": rows} | compare(
                    name, step, precision, compile, seconds
                )
        described = {"backbone": name, "step": "pretraining", "rows": PRETRAINING_SHAPE[1]}
        yield described | compare(name, pretraining_step, precision, compile, seconds)
