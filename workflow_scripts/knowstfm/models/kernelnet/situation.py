"""What kind of task it is. A few layers keep a correction of their weights for each kind, and the rest are shared."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.kernelnet.inputs import Layout
from knowstfm.models.task import Task
from knowstfm.targets.classes import ClassTarget

SITUATIONS = Layout(endpoint=1, other_platform=1, whole_cohort=1, evidence=1, covariates=1)


def situation_of(task: Task, has_covariates: bool) -> Tensor:
    """(SITUATIONS,) of 0 and 1. Classifying rows like the support's, with nothing else known, is all zeros."""
    holds = {
        "endpoint": not isinstance(task.target, ClassTarget),
        "other_platform": task.other_platform,
        "whole_cohort": task.cohort is not None,
        "evidence": task.evidence is not None,
        "covariates": has_covariates,
    }
    return task.support.new_tensor([holds[name] for name in SITUATIONS.widths])


class SituatedLinear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.weight_changes = nn.Parameter(torch.zeros(outputs, inputs, SITUATIONS.width))
        self.bias_changes = nn.Parameter(torch.zeros(outputs, SITUATIONS.width))

    def forward(self, values: Tensor, situation: Tensor) -> Tensor:  # type: ignore[override]
        return F.linear(values, *self.parameters_for(situation))

    def parameters_for(self, situation: Tensor) -> tuple[Tensor, Tensor]:
        return self.weight + self.weight_changes @ situation, self.bias + self.bias_changes @ situation
