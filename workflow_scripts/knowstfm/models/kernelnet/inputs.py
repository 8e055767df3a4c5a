"""Names for the numbers that KernelNet's layers read and write, and the arithmetic that its stages share.

Widths and positions follow from the names. The stored weights follow their order, so a new name needs a place in
`growth.py`, and pretraining.
"""

import math
from collections.abc import Callable, Collection
from itertools import accumulate

import torch
from torch import Tensor


class Layout:
    """Named stretches of one axis, with their widths."""

    def __init__(self, **widths: int) -> None:
        self.widths, self.width = widths, sum(widths.values())
        self.starts = dict(zip(widths, accumulate(widths.values(), initial=0), strict=False))

    def split(self, values: Tensor, dim: int) -> dict[str, Tensor]:
        return dict(zip(self.widths, torch.split_with_sizes(values, list(self.widths.values()), dim), strict=True))

    def join(self, dim: int, **parts: Tensor) -> Tensor:
        return torch.cat([parts[name] for name in self.widths], dim)

    def places(self, names: Collection[str]) -> list[int]:
        """The positions that some of the stretches take, in order."""
        owners = [name for name, width in self.widths.items() for _ in range(width)]
        return [place for place, name in enumerate(owners) if name in names]

    def filled(self, like: Tensor, **parts: Tensor) -> Tensor:
        """`join` along a last axis that `like` lacks, with zeros for the parts that are not given."""
        joined = like.new_zeros(*like.shape, self.width)
        for name, part in parts.items():
            joined.narrow(-1, self.starts[name], self.widths[name]).copy_(part)
        return joined


class Inputs[Source](Layout):
    """Named formulas, whose values are stacked along a new last axis. To add an input, add its line.

    The bare numbers in a formula only keep it finite and bring it to about zero mean and unit size.

    >>> inputs = Inputs(value=lambda x: x, square=lambda x: x * x)
    >>> inputs.width, inputs.split(inputs(torch.tensor([3.0])), 1)["square"].item()
    (2, 9.0)
    """

    def __init__(self, **formulas: Callable[[Source], Tensor]) -> None:
        super().__init__(**dict.fromkeys(formulas, 1))
        self.formulas = formulas

    def __call__(self, source: Source, dim: int = -1) -> Tensor:
        return torch.stack(torch.broadcast_tensors(*[formula(source) for formula in self.formulas.values()]), dim)


def squash(values: Tensor) -> Tensor:
    """Linear near zero and logarithmic far from it, like asinh but many times faster."""
    return values.abs().log1p().copysign(values)


def invert(kernel: Tensor, noise: Tensor) -> Tensor:
    """(kernel + diag(noise))^-1 for a positive semi-definite kernel."""
    system = kernel.clone()
    system.diagonal(dim1=1, dim2=2).add_(noise)
    factor, failed = torch.linalg.cholesky_ex(system)
    return torch.cholesky_inverse(factor.masked_fill_(failed.bool()[:, None, None], math.nan)).mT  # row after row
