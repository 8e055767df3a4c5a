"""The weights of a version 1 KernelNet in today's layers. It ignores what it never had, so it predicts as it did."""

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.models.kernelnet.basis import FOCUS_INPUTS
from knowstfm.models.kernelnet.survey import PER_COLUMN, VIEW_WEIGHTINGS, WEIGHTINGS

FIRST_PER_COLUMN = PER_COLUMN.starts["marker"]  # it had the inputs before that one


def grown(stored: dict[str, Tensor], fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """`fresh` is an untrained network's state. The layers that only it has either start at 0 or serve other tasks."""
    stored, width = dict(stored), len(stored["survey.embed.bias"])
    for name in ("survey.advise.weight", "survey.advise.bias"):  # a shift, then each weighting's slope for each input
        shift, slopes = stored[name][:width], stored[name][width:].unflatten(0, (VIEW_WEIGHTINGS.width, -1))
        slopes = _padded(slopes, (WEIGHTINGS.width, PER_COLUMN.width, *slopes.shape[2:]))
        stored[name] = torch.cat([shift, slopes.flatten(0, 1)])
    surveyed, of_focus = stored["embed_column.up.weight"].split([width + FIRST_PER_COLUMN, FOCUS_INPUTS.width], 1)
    surveyed = _padded(surveyed, (len(surveyed), width + PER_COLUMN.width))
    stored["embed_column.up.weight"] = torch.cat([surveyed, of_focus], 1)
    # Everywhere else, what is new comes last.
    return fresh | {name: _padded(each, fresh[name].shape) if name in fresh else each for name, each in stored.items()}


def _padded(values: Tensor, shape: tuple[int, ...]) -> Tensor:
    missing = [(0, wanted - size) for size, wanted in zip(values.shape, shape, strict=True)]
    return F.pad(values, [side for axis in reversed(missing) for side in axis])
