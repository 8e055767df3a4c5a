"""AdamW, and Muon for the hidden matrices."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from knowstfm.pretrain.recipes import Recipe

MIN_MUON_SIDE = 16  # narrower matrices are input and output layers, which orthogonal updates do not suit
MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al.'s quintic, applied five times


class StackedMuon(torch.optim.Optimizer):
    """torch.optim.Muon's update, for all matrices of one shape at once, since ours are too small for a call each."""

    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if not (matrices := [matrix for matrix in group["params"] if matrix.grad is not None]):
                continue
            for matrix in matrices:
                if not self.state[matrix]:
                    self.state[matrix]["momentum"] = torch.zeros_like(matrix)
            momenta = [self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - MOMENTUM) for matrix in matrices]
            nesterov = torch.stack([matrix.grad for matrix in matrices]).lerp(torch.stack(momenta), MOMENTUM)
            rate = group["lr"] * max(1, nesterov.shape[1] / nesterov.shape[2]) ** 0.5
            for matrix, update in zip(matrices, orthogonalise(nesterov), strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=rate)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push every singular value of each matrix in the stack towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices


def build_optimisers(model: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Each parameter group keeps its full rate as `peak_lr`, for the schedule to scale."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimisers: list[torch.optim.Optimizer] = []
    if recipe.muon_learning_rate is not None:
        linear = {id(module.weight) for module in model.modules() if isinstance(module, nn.Linear)}
        hidden: list[Tensor] = [each for each in trained if id(each) in linear and min(each.shape) >= MIN_MUON_SIDE]
        if hidden:
            optimisers.append(StackedMuon(hidden, recipe.muon_learning_rate, recipe.weight_decay))
        trained = [each for each in trained if not any(each is matrix for matrix in hidden)]
    optimisers.append(torch.optim.AdamW(trained, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["peak_lr"] = group["lr"]
    return optimisers
