"""Input scaling for the papers' backbones, from the support rows alone."""

import torch
from torch import Tensor

from knowstfm.models.task import Task

CLIP = 100.0  # standard deviations, as in nanoTabPFN


def scale_by_support(task: Task) -> Tensor:
    """Support then query rows, (B, R, C), centred and scaled.

    A missing cell becomes 0, the column's mean. So does all of a column that is constant or empty in the support.
    """
    # In float64 the mean of equal float32 values is exact, and no float32 value overflows when squared.
    rows = torch.cat([task.support, task.query], dim=1).double()
    support = task.support.shape[1]
    centred = rows - rows[:, :support].nanmean(dim=1, keepdim=True)
    spread = centred[:, :support].square().nanmean(dim=1, keepdim=True).sqrt()
    return torch.where(spread > 0, centred / spread, 0).nan_to_num(0).clamp(-CLIP, CLIP).float()
