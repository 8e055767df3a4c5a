"""Choosing where, and in which precision, a model runs."""

import torch

from knowstfm.models.backbone import Backbone

PRECISIONS = ("auto", "bfloat16", "float32")


def choose_device(setting: str | torch.device = "auto") -> torch.device:
    """A CUDA GPU if there is one, else the CPU; or the device that `setting` names."""
    if setting == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(setting)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise ValueError(
            f"device={setting!r} is not available here. Use 'auto', 'cpu' or a GPU that exists."
        ) from error
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(model: Backbone, device: torch.device, precision: str = "auto") -> torch.autocast:
    """The context for a training pass. Weights and the optimiser stay in float32 either way."""
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {PRECISIONS}, not {precision!r}.")
    wanted = has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and model.mixed_precision)
