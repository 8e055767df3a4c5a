"""The backbones by name."""

from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from knowstfm.models.backbone import Backbone

DEFAULT_WEIGHTS = Path(__file__).parent / "kernelnet" / "weights.safetensors"

# Class name -> its module under knowstfm.models, which also holds `<class name>Settings`. Imported on first use.
ARCHITECTURES = {
    "KernelNet": "kernelnet.network",
    "NanoTabICL": "nano.nanotabicl",
    "NanoTabPFN": "nano.nanotabpfn",
    "PlainTabICL": "nano.plain",
    "PlainTabPFN": "nano.plain",
    "TabICL": "frontier.tabicl",
    "TabPFN": "frontier.tabpfn",
}

# The nano sizes are those of Table 7; the small ones are the settings' defaults.
BACKBONES: dict[str, tuple[str, dict[str, Any]]] = {
    "kernelnet": ("KernelNet", {}),
    "nanotabicl-small": ("NanoTabICL", {}),
    "nanotabicl-base": ("NanoTabICL", {"width": 80, "column_blocks": 3, "row_blocks": 3, "context_blocks": 3}),
    "nanotabpfn-small": ("NanoTabPFN", {}),
    "nanotabpfn-base": ("NanoTabPFN", {"width": 192, "heads": 6, "hidden": 768, "layers": 6}),
    "tabicl-v2": ("TabICL", {}),
    "tabpfn-v2.6": ("TabPFN", {}),
}


def build_backbone(name: str, **overrides: Any) -> Backbone:
    """An untrained model, initialised from torch's global generator.

    Parameters
    ----------
    name : str
        One of `BACKBONES`, such as "nanotabpfn-small" or "kernelnet".
    **overrides
        They replace fields of its settings.

    Examples
    --------
    >>> model = build_backbone("nanotabpfn-small")
    >>> sum(weights.numel() for weights in model.parameters())
    1129994
    """
    if name not in BACKBONES:
        raise ValueError(f"There is no backbone {name!r}. Choose from {', '.join(BACKBONES)}.")
    architecture, settings = BACKBONES[name]
    return build_architecture(architecture, settings | overrides)


def build_architecture(architecture: str, settings: dict[str, Any]) -> Backbone:
    """An untrained model from its class name and its settings as JSON values."""
    if architecture not in ARCHITECTURES:
        raise ValueError(f"There is no architecture {architecture!r}. Choose from {', '.join(ARCHITECTURES)}.")
    module = import_module(f"knowstfm.models.{ARCHITECTURES[architecture]}")
    settings_class = getattr(module, f"{architecture}Settings")
    known = [field.name for field in fields(settings_class)]
    if unknown := sorted(settings.keys() - known):
        raise ValueError(f"{architecture} has no setting {', '.join(unknown)}. It has {', '.join(known)}.")
    frozen = {key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
    return getattr(module, architecture)(settings_class(**frozen))
