import subprocess
import sys

HOST = """
import gc, os, signal, warnings
import numpy as np, sklearn.base, torch

def state():
    return (gc.isenabled(), gc.get_freeze_count(), torch.get_num_threads(), torch.get_default_dtype(),
            torch.is_grad_enabled(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(),
            signal.getsignal(signal.SIGINT), {key: value for key, value in os.environ.items() if "MALLOC" in key})

X, y = np.random.default_rng(0).normal(size=(20, 5)), np.arange(20) % 2
before = state()
from knowstfm import KnowsTFMClassifier
KnowsTFMClassifier(adaptation="lora", max_steps=2, random_state=0).fit(X, y).predict(X)
assert state() == before
"""


def test_importing_fitting_and_tuning_leave_the_host_process_as_it_was():
    assert subprocess.run([sys.executable, "-c", HOST]).returncode == 0


def test_a_command_that_has_trained_ends_in_silence():
    program = (
        "import torch; from knowstfm.pipeline.logs import skip_last_collection;"
        "skip_last_collection(); torch.optim.AdamW([torch.ones(1, requires_grad=True)])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
