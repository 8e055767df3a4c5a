import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from knowstfm.kernels import launch
from knowstfm.kernels.scratch import scratch
from knowstfm.kernels.simd import fill, store


def python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_kernels_hold_on_a_cpu_without_wide_registers():
    tests = Path(__file__).with_name("test_functions.py")
    assert " passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", tests, NUMBA_CPU_NAME="generic")


def test_the_default_model_never_waits_for_numba():
    program = """
import sys, numpy as np, knowstfm
X, y = np.random.default_rng(0).normal(size=(30, 8)), np.arange(30) % 2
knowstfm.KnowsTFMClassifier(adaptation="lora", max_steps=1).fit(X, y).predict(X)
print("numba" in sys.modules)
"""
    assert python("-c", program).strip() == "False"


def greedy(worker, end, call):
    memory = scratch(1 << 50, 16)
    for row in launch.share(call, worker, end, 1):
        store(memory, row, 0, fill(1.0))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_kernel_that_gets_no_memory_raises(monkeypatch):
    def nowhere_to_cache(self):
        raise RuntimeError("no locator available")

    monkeypatch.setattr("numba.core.ccallback.CFunc.enable_caching", nowhere_to_cache)
    with pytest.raises(MemoryError, match="could not start"):
        launch.launch(greedy, [], [torch.empty(1)], [], 0.0)
