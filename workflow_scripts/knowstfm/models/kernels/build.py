"""Compiling the kernels: once per source and instruction set, into the user's cache, for every shape and job."""

import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
from functools import cache
from pathlib import Path

import torch
from platformdirs import user_cache_path

from knowstfm.files import atomic_path

SOURCES = Path(__file__).parent
FLAGS = "-std=c++17 -O3 -shared -fPIC -fopenmp -ffp-contract=fast -fno-math-errno -fno-strict-aliasing"


def instruction_flags() -> str:
    """Named sets and not -march=native, because the nodes of a cluster differ and share one cache."""
    capability = torch.backends.cpu.get_cpu_capability()
    if capability == "AVX512":
        return "-mfma -mavx512bw -mavx512dq -mavx512vl" + " -mavx512bf16" * torch.cpu._is_avx512_bf16_supported()
    return "-mfma -mavx2" if capability == "AVX2" else ""


@cache
def library() -> ctypes.CDLL | None:
    """The loaded kernels, or None without a C++ compiler that has OpenMP, or without a writable cache."""
    flags = f"{FLAGS} {instruction_flags()}".split()
    sources = [path.read_bytes() for path in sorted(SOURCES.iterdir()) if path.suffix in (".h", ".cpp")]
    digest = hashlib.sha256(repr((sources, flags, platform.machine(), platform.libc_ver())).encode()).hexdigest()
    path = user_cache_path("knowstfm") / f"kernels-{digest[:16]}.so"
    try:
        if not path.exists():
            with atomic_path(path) as scratch:
                command = [*shlex.split(os.environ.get("CXX", "c++")), *flags, str(SOURCES / "kernels.cpp")]
                subprocess.run([*command, "-o", scratch], check=True, capture_output=True)
        return ctypes.CDLL(str(path))
    except (OSError, subprocess.CalledProcessError):
        return None
