"""Making training passes fast without changing what they compute. `docs/performance.md` has what each step buys."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor
from torch.func import functional_call

from knowstfm.models.backbone import Backbone
from knowstfm.models.device import autocast
from knowstfm.models.task import Task

# On a GPU, compile="auto" asks for this many steps: a minute of compiling against some 10 ms saved on each.
STEPS_TO_REPAY_COMPILING = 6_000
MOST_GRAPHS = 64  # one per backbone, adaptation and schedule that a process meets
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from glibc's malloc.h

Forward = Callable[..., Tensor]


@contextmanager
def accelerated(
    model: Backbone, precision: str = "auto", compile: bool | str = "auto", steps: int = 0
) -> Iterator[Forward]:
    """Wrap a training loop of up to `steps` steps. Yields `forward(task)`, which gives float32 logits.

    `forward(task, weights)` takes stand-ins for the model's tensors, by name; with `per_table=True`, stacked, one for
    each table of the task. `compile=False` compiles nothing; "auto" uses the CPU kernels,
    and `torch.compile` only for a long run on a GPU; True uses both.
    """
    device = next(model.parameters()).device
    precise = autocast(model, device, precision)
    repays = device.type == "cuda" and steps >= STEPS_TO_REPAY_COMPILING
    traced = model.traceable and (repays if compile == "auto" else compile)

    def forward(task: Task, weights: dict[str, Tensor] | None = None, per_table: bool = False) -> Tensor:
        # Validation is one pass in eleven, too few to repay a graph of its own.
        run = compiled_call() if traced and torch.is_grad_enabled() else call
        with precise:
            return run(model, weights or {}, task, per_table).float()

    with ExitStack() as stack:
        if device.type == "cpu" and platform.libc_ver()[0] == "glibc":
            stack.enter_context(reused_memory())
        if traced:
            from torch._dynamo import config

            stack.enter_context(config.patch(recompile_limit=MOST_GRAPHS, suppress_errors=True))
        yield forward


def call(model: Backbone, weights: dict[str, Tensor], task: Task, per_table: bool) -> Tensor:
    if not per_table:
        return functional_call(model, weights, (task,), tie_weights=False)

    def one(weights: dict[str, Tensor], table: dict) -> Tensor:
        return functional_call(model, weights, (replace(task, **table),), tie_weights=False)[0]

    return torch.vmap(one)(weights, {name: part[:, None] for name, part in vars(task).items() if torch.is_tensor(part)})


@cache
def compiled_call() -> Forward:
    """Weights are inputs of the graph, so later fits reuse it. PyTorch's disk cache carries it to other jobs."""
    return torch.compile(call)


@contextmanager
def reused_memory() -> Iterator[None]:
    """Keep freed activations for the next step. glibc would return them, and every page would fault in again."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, 65_536)  # its default
        libc.mallopt(M_TRIM_THRESHOLD, 64 << 20)  # where its own tuning ends up
        libc.malloc_trim(0)
