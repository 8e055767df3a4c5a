"""Compiling a kernel once per machine, and running it on PyTorch's own threads.

`kernel(worker, end, call)` does the shares of the workers from `worker` up to `end`. `call` points to 64-bit fields:
a row with the number of workers and the kernel's one setting, then a row for each `Operand`. Each worker has a flag
before them.
"""

import ctypes
import hashlib
import struct
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from numba import types
from torch import Tensor

from knowstfm.kernels.operands import AXES, FIELDS
from knowstfm.kernels.simd import MACHINE, inlined
from knowstfm.startup import collection_paused

KERNEL = types.void(types.int64, types.int64, types.CPointer(types.int64))


@inlined
def share(call: Any, worker: int, end: int, items: int) -> range:
    """These workers' items. A kernel cannot raise, so it calls this after it has allocated, which sets their flags."""
    for each in range(worker, end):
        call[each - call[0]] = 1
    return range(items * worker // call[0], items * end // call[0])


@inlined
def setting(call: Any) -> Any:
    return np.int64(call[1]).view(np.float64)


def launch(kernel: Callable, inputs: list[Tensor], outputs: list[Tensor], sums: list[int], setting: float) -> None:
    """Fill `outputs`. Those that `sums` numbers are added to from many places, so each thread gets a float32 copy."""
    workers, copies = torch.get_num_threads(), {}
    rows = [struct.pack(f"{8 * workers}xqd{8 * (FIELDS - 2)}x", workers, setting), *map(describe, inputs)]
    for index, output in enumerate(outputs):
        if index in sums and output.numel():
            copies[index] = output.new_zeros(workers, *output.shape, dtype=torch.float32)
            rows.append(describe(copies[index][0], per_worker=4 * output.numel()))
        else:
            rows.append(describe(output))
    table = bytearray().join(rows)
    call = ctypes.byref(ctypes.c_char.from_buffer(table, 8 * workers))
    if parallel_for()(0, workers, 1, compiled(kernel).address, call) or table.count(1, 0, 8 * workers) < workers:
        raise MemoryError(f"The kernel {kernel.__module__} could not start.")
    for index, copy in copies.items():
        outputs[index].copy_(copy.sum(0))


def describe(tensor: Tensor, per_worker: int = 0) -> bytes:
    return struct.pack("2q", tensor.data_ptr(), per_worker) + layout(tensor.shape, tensor.stride(), tensor.dtype)


@lru_cache(maxsize=4096)
def layout(shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> bytes:
    """An `Operand`'s item size, shape and strides."""
    steps = [stride * dtype.itemsize if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
    missing, has_dense_rows = AXES - len(shape), shape[-1] < 2 or strides[-1] == 1
    if missing < 0 or not has_dense_rows or dtype not in (torch.float32, torch.bfloat16):
        raise ValueError(f"A kernel cannot take {dtype} of shape {tuple(shape)} and strides {strides}.")
    return struct.pack(f"{FIELDS - 2}q", dtype.itemsize, *[1] * missing, *shape, *[0] * missing, *steps)


@cache
@collection_paused()
def compiled(kernel: Callable) -> Any:
    # Numba's cache watches the kernel's own file only, and a cluster's unlike nodes would race for one file name.
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    kernel.__qualname__ += "_" + hashlib.sha256(repr((MACHINE, sources)).encode()).hexdigest()[:12]
    try:
        return numba.cfunc(KERNEL, cache=True, error_model="numpy")(kernel)
    except (RuntimeError, OSError):  # no folder that it can write to, or a full one
        return numba.cfunc(KERNEL, error_model="numpy")(kernel)


@cache
def parallel_for() -> Any:
    """From PyTorch's stable C interface. A second pool, such as Numba's, would fight its threads for the cores."""
    library = next((Path(torch.__file__).parent / "lib").glob("*torch_cpu.[sd]*"))  # .so, .dylib or .dll
    function = ctypes.CDLL(str(library)).torch_parallel_for
    function.argtypes = *[ctypes.c_int64] * 3, ctypes.c_void_p, ctypes.c_void_p
    return function
