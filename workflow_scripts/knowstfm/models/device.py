"""Choosing where, and in which precision, a model runs."""

import warnings

import torch

from knowstfm.models.backbone import Backbone

PRECISIONS = ("auto", "bfloat16", "float32")
_OLDER_BUILD = "install a build of PyTorch for an older CUDA, such as 12.6"


def choose_device(setting: str | torch.device = "auto") -> torch.device:
    """The device that `setting` names, once it has been seen to compute. "auto" is a GPU that does, or else the CPU."""
    if setting == "auto":
        if torch.cuda.is_available():
            if not (fault := _fault(torch.device("cuda"))):
                return torch.device("cuda")
            warnings.warn(f"The CPU is used, and not the GPU. {fault}", stacklevel=2)
        return torch.device("cpu")
    try:
        device = torch.device(setting)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device={setting!r} names no device. Use 'auto', 'cpu', 'cuda' or 'cuda:N'.") from error
    if fault := _fault(device):
        raise ValueError(f"device={setting!r} cannot be used. {fault} The CPU always works: device='cpu'.")
    return device


def _fault(device: torch.device) -> str | None:
    """Why no model can run on `device`, and the remedy."""
    if device.type == "mps":
        return "Apple's GPUs have no float64, in which the models scale their columns."
    if device.type == "cuda" and not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} is a build for CPUs alone. Install one with CUDA."
    try:
        # A card that PyTorch has no kernels for still allocates memory, so it must be made to compute.
        torch.ones(1, dtype=torch.float64, device=device).add(1).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        build = f"PyTorch {torch.__version__}, built for CUDA {torch.version.cuda}"
        if "driver" in cause and ("too old" in cause or "insufficient" in cause):
            return f"The NVIDIA driver is too old for {build}. Update the driver, or {_OLDER_BUILD}."
        if "no kernel image" in cause:
            card = torch.cuda.get_device_name(device)
            return f"{build}, has no kernels for the {card}. Use a newer card, or {_OLDER_BUILD}."
        remedy = " Check that `nvidia-smi` and CUDA_VISIBLE_DEVICES show the card." if device.type == "cuda" else ""
        return f"PyTorch says: {cause.rstrip('.')}.{remedy}"
    return None


def free_bytes(device: torch.device) -> int | None:
    """What a GPU can still give this process, with what PyTorch holds unused. None for other devices."""
    if device.type != "cuda":
        return None
    return torch.cuda.mem_get_info(device)[0] + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def autocast(model: Backbone, device: torch.device, precision: str = "auto") -> torch.autocast:
    """The context for a training pass. Weights and the optimiser stay in float32 either way."""
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {PRECISIONS}, not {precision!r}.")
    wanted = has_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and model.mixed_precision)
