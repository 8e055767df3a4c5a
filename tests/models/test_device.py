"""Choosing a device. The cards are mocks that fail in PyTorch's own words."""

import pytest
import torch
from knowstfm.models.device import choose_device

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver"
OLD_CARD = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be"


@pytest.fixture
def card(monkeypatch):
    def insert(fault=None, built=True, available=True):
        ones = torch.ones

        def on_the_card(*size, device, **options):
            if fault and device.type == "cuda":
                raise RuntimeError(fault)
            return ones(*size, **options)

        monkeypatch.setattr(torch, "ones", on_the_card)
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Tesla V100")

    return insert


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"built": False, "available": False}, "for CPUs alone. Install one with CUDA"),
        ({"fault": OLD_DRIVER, "available": False}, "driver is too old.*Update the driver"),
        ({"fault": OLD_CARD}, "no kernels for the Tesla V100.*older CUDA"),
        ({"fault": "No CUDA GPUs are available", "available": False}, "No CUDA GPUs.*nvidia-smi"),
    ],
)
@pytest.mark.filterwarnings("ignore:The CPU is used")
def test_an_unusable_card_is_refused_with_cause_and_remedy_and_auto_takes_the_cpu(card, state, words):
    card(**state)
    with pytest.raises(ValueError, match=words):
        choose_device("cuda")
    assert choose_device("auto").type == "cpu"


def test_auto_says_why_it_passes_over_a_card(card):
    card(OLD_CARD)
    with pytest.warns(UserWarning, match="no kernels for the Tesla V100"):
        choose_device("auto")


def test_a_working_card_is_chosen(card):
    card()
    assert choose_device("auto").type == choose_device("cuda:0").type == "cuda"


def test_apples_gpu_is_refused_up_front():
    with pytest.raises(ValueError, match="no float64"):
        choose_device("mps")
