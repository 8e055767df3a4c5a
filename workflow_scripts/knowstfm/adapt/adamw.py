"""PyTorch's fused AdamW without `torch.optim.Optimizer`, whose first use spends 0.7 s on importing the compiler."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW:
    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float) -> None:
        self.rate, self.weight_decay = rate, weight_decay
        # Each parameter's two moments, and the steps that it has taken.
        self.state = {p: (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in parameters}

    @torch.no_grad()
    def step(self) -> None:
        """Apply the gradients, and clear them."""
        reached = [(p, p.grad, *state) for p, state in self.state.items() if p.grad is not None]
        parameters, grads, means, squares, steps = ([row[part] for row in reached] for part in range(5))
        adamw(
            parameters,
            grads,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
