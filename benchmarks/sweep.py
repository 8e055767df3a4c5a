"""CPU seconds of a sweep over ranks, rates and slots: the plain twin point by point, against the product."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
from knowstfm.adapt.finetune import TuningJob, TuningSettings, finetune_many
from knowstfm.models.catalog import build_backbone
from knowstfm.models.nano.plain import plain_twin
from steps import COLUMNS, column_graph
from timing import seconds

POINTS = list(product((8, 16, 32), (5e-4, 1e-3, 2e-3), ("hard", "soft")))
STEPS = 20


def measure(backbones: list[str], rows: int = 50) -> Iterator[dict]:
    torch.manual_seed(0)
    table, graph = (torch.randn(rows, COLUMNS), torch.arange(rows) % 2, 2), column_graph()

    def jobs(precision: str) -> list[TuningJob]:
        settings = partial(TuningSettings, max_steps=STEPS, precision=precision)
        return [
            TuningJob(*table, settings(rank=rank, learning_rate=rate, schedule=(slot,)), 0, graph)
            for rank, rate, slot in POINTS
        ]

    for name in backbones:
        if (model := build_backbone(name)).has_stem:  # the others share nothing on a CPU
            finetune_many(model, jobs("auto")[:1])  # the first optimiser spends a second on imports
            plain = seconds(partial(finetune_many, plain_twin(model), jobs("float32")))
            fast = seconds(partial(finetune_many, model, jobs("auto")))
            yield {"backbone": name, "plain seconds": plain, "seconds": fast, "ratio": round(plain / fast, 1)}
