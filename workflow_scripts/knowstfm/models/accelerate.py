"""Making training passes fast without changing what they compute. `docs/performance.md` has the figures."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from knowstfm.models.backbone import Backbone
from knowstfm.models.device import autocast
from knowstfm.models.task import Task

# An estimate: a minute of compiling against 10 ms saved a step. On a CPU it was measured to save less.
MIN_GPU_STEPS_TO_COMPILE = 6_000
MOST_GRAPHS = 64  # a process needs one for each backbone, adaptation and schedule that it meets

type Forward = Callable[..., Tensor]


@contextmanager
def accelerated(
    model: Backbone, precision: str = "auto", compile: bool | str = "auto", steps: int = 0
) -> Iterator[Forward]:
    """Wrap a training loop of up to `steps` steps. Yields `forward(task)`, which gives float32 logits.

    `forward(task, weights)` takes stand-ins for the model's tensors, by name. With `per_table=True` they are stacked,
    one for each table of the task.
    """
    precise = autocast(model, next(model.parameters()).device, precision)
    compiled = is_compiled(model, compile, steps)

    def forward(task: Task, weights: dict[str, Tensor] | None = None, per_table: bool = False) -> Tensor:
        # Validation is one pass in eleven, too few to be worth a graph of its own.
        run = compiled_call() if compiled and torch.is_grad_enabled() else call
        with precise:
            return run(model, weights or {}, task, per_table).float()

    yield forward


def is_compiled(model: Backbone, compile: bool | str, steps: int) -> bool:
    if compile == "auto":
        compile = next(model.parameters()).is_cuda and steps >= MIN_GPU_STEPS_TO_COMPILE
    return bool(compile) and model.traceable


def call(model: Backbone, weights: dict[str, Tensor], task: Task, per_table: bool) -> Tensor:
    if not per_table:
        return functional_call(model, weights, (task,), tie_weights=False)

    def one(weights: dict[str, Tensor], table: dict) -> Tensor:
        return functional_call(model, weights, (replace(task, **table),), tie_weights=False)[0]

    tables = {name: part[:, None] for name, part in task.tensors().items()}
    with sdpa_kernel(SDPBackend.MATH):  # vmap hides from the fused kernels which inputs need gradients
        return torch.vmap(one)(weights, tables)


@cache
def compiled_call() -> Forward:
    """`call` under `torch.compile`, or plain once compiling has failed.

    Weights are inputs of the graph, so later fits reuse it, and PyTorch's disk cache carries it to other jobs.
    """
    many_graphs = torch.compiler.config.patch(recompile_limit=MOST_GRAPHS)  # type: ignore[attr-defined]
    run: Forward = many_graphs(torch.compile(call))

    def attempt(*arguments: Any) -> Tensor:
        nonlocal run
        try:
            return run(*arguments)
        except RuntimeError as error:
            if run is call or isinstance(error, torch.OutOfMemoryError):
                raise
            cause = str(error).partition("\n")[0]
        logits = call(*arguments)  # a fault of the model's own, and not of the compiler's, raises again here
        warnings.warn(f"torch.compile failed, so training goes on without it. {cause}", stacklevel=2)
        run = call
        return logits

    return attempt
