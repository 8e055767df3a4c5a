"""How many graph slots a model has, from its settings alone: tables are made without PyTorch."""

from collections.abc import Mapping
from typing import Any

from knowstfm.models.catalog import BACKBONES

# Architecture -> the setting that counts its feature-attention blocks, that setting's default, and how many of those
# blocks have no slot. A test holds these to the models.
_BLOCKS = {"KernelNet": ("rounds", 3, 0), "NanoTabICL": ("row_blocks", 2, 1), "NanoTabPFN": ("layers", 4, 1)}
_FRONTIER_SLOTS = {"TabICL": 2, "TabPFN": 23}  # of the published weights


def slot_count(model: Mapping[str, Any]) -> int | None:
    """For an entry of the configuration's `models`. None if it names no backbone."""
    if "backbone" not in model:
        return None
    architecture, settings = BACKBONES[model["backbone"]]
    if architecture not in _BLOCKS:
        return _FRONTIER_SLOTS.get(architecture)
    key, default, without_slot = _BLOCKS[architecture]
    return (settings | model.get("settings", {})).get(key, default) - without_slot
