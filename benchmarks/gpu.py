"""Wall-clock seconds on a GPU: the product against the published computation in stock PyTorch, and against the CPU."""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from estimators import SAMPLES, fit_and_predict, halves
from knowstfm import KnowsTFMClassifier
from knowstfm.adapt.finetune import TuningJob, TuningSettings, finetune_many
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import build_backbone
from knowstfm.models.nano.plain import plain_twin
from steps import BACKBONES, COLUMNS, column_graph
from timing import show

STEPS, SPLITS = 500, 9  # of one of the paper's jobs
STOCK = {"precision": "float32", "compile": False}
STOCK_STEPS = 100  # every stock step costs the same, so these stand for the 500


def seconds(work: Callable[[], Any]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def tuning_seconds(model: Backbone, rows: int, runs: int, **settings: Any) -> float:
    table = torch.randn(rows, COLUMNS), torch.arange(rows) % 2, 2
    jobs = [TuningJob(*table, TuningSettings(patience=None, **settings), seed, column_graph()) for seed in range(runs)]
    return seconds(partial(finetune_many, model, jobs))


def tuning(backbones: list[str], sizes: list[int]) -> Iterator[dict]:
    """Whole fits with their validation, after a short one that loads the kernels."""
    for name in backbones:
        torch.manual_seed(0)
        model = build_backbone(name).cuda()
        twin = plain_twin(model).cuda()
        for adaptation in "full", "knowstfm":
            for rows in sizes:
                stock = partial(tuning_seconds, twin, rows, 1, adaptation=adaptation, **STOCK)
                ours = partial(tuning_seconds, model, rows, adaptation=adaptation)
                stock(max_steps=2), ours(1, max_steps=2), ours(SPLITS, max_steps=2)
                plain = stock(max_steps=STOCK_STEPS) * STEPS / STOCK_STEPS
                one, many = ours(1, max_steps=STEPS), ours(SPLITS, max_steps=STEPS)
                yield {
                    "backbone": name,
                    "adaptation": adaptation,
                    "rows": rows,
                    "stock": f"{plain:.1f} s",
                    "one fit": f"{one:.1f} s, {plain / one:.1f}×",
                    f"{SPLITS} fits": f"{many:.1f} s, {SPLITS * plain / many:.1f}×",
                }


def default_model() -> Iterator[dict]:
    for samples in SAMPLES, 10 * SAMPLES:
        data, row = halves(samples), {}
        for device in "cpu", "cuda":
            work = fit_and_predict(KnowsTFMClassifier(device=device), *data)
            row[device] = f"{min(seconds(work) for _ in range(3)):.2f} s"
        yield {"samples": samples, **row}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--backbones", nargs="+", choices=BACKBONES, default=BACKBONES)
    parser.add_argument("--rows", nargs="+", type=int, default=[50, 200])
    given = parser.parse_args()
    print(
        torch.cuda.get_device_name(), f"PyTorch {torch.__version__}", f"{torch.get_num_threads()} CPU threads", sep=", "
    )
    show(tuning(given.backbones, given.rows))
    show(default_model())


if __name__ == "__main__":
    main()
