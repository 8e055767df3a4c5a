"""What tuning, pretraining and evaluation ask of a target. Shapes: B tables, Q queries, N samples, P repeats."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Estimate:
    """A score of out-of-fold predictions, kept with each sample's share of its error, from which intervals follow."""

    value: float
    shares: np.ndarray  # (N,), summing to 0: the first-order effect of each sample on the value
    is_proportion: bool = True  # it lies between 0 and 1, as an accuracy does
    highest: float = np.inf  # the most that any other score can be

    @classmethod
    def mean_within(cls, values: np.ndarray, members: np.ndarray) -> Self:
        mean, count = values[members].mean(), members.sum()
        return cls(float(mean), np.where(members, values - mean, 0) / np.sqrt(count * max(1, count - 1)))

    @classmethod
    def mean_of(cls, estimates: list[Estimate]) -> Self:
        values, shares = zip(*((estimate.value, estimate.shares) for estimate in estimates), strict=True)
        return cls(float(np.mean(values)), np.mean(shares, axis=0), estimates[0].is_proportion, estimates[0].highest)


class Target(ABC):
    """A kind of outcome, with what the training labels said about it. Subclasses are frozen dataclasses.

    `values` are labels as `learn` encodes them, with the samples along the first axis.
    """

    outputs: int  # how many numbers a backbone gives for each row
    kind: ClassVar[str]  # as saved models and messages name it
    metric: ClassVar[str]  # what `score` measures
    baseline_names: ClassVar[tuple[str, ...]]  # those that `baseline` takes

    @property
    def chance(self) -> float:
        """The score of a model that knows nothing."""
        return 0.0

    @property
    def class_names(self) -> list[Any] | None:
        """What a user calls the K `memberships`. None if they are only low and high."""
        return None

    @classmethod
    @abstractmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        """The target and the values of a user's labels. Labels of another kind are refused."""

    @abstractmethod
    def strata(self, values: np.ndarray) -> np.ndarray:
        """(N,) codes from 0, of the groups that every split must keep in proportion."""

    @abstractmethod
    def loss(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """(B, Q), from a backbone's outputs (B, Q, outputs)."""

    @abstractmethod
    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        """The metric, where higher is better, of what `predict` gave in each repeat: (P, N, ...)."""

    @abstractmethod
    def baseline(self, name: str, seed: int) -> Any:
        """An unfitted scikit-learn model of that name, for scaled numbers."""

    def memberships(self, labels: Tensor) -> Tensor:
        """(B, S, K): the labels as KernelNet and the selection read them. Each row sums to 1.

        An endpoint without classes has two, low and high: see `low_and_high`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not say how the default model is to read its labels.")

    def memberships_of(self, values: np.ndarray) -> np.ndarray:
        """`memberships` for one table, (N, K). Our targets do it in NumPy, so a report need not load torch."""
        import torch

        return self.memberships(torch.tensor(values)[None])[0].numpy()

    def information(self, labels: Tensor) -> Tensor:
        """(B, S), with a mean of 1: how much each row's label says."""
        return labels.new_ones(labels.shape[:2])

    def from_standard(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Outputs, from those of a model that has read the `labels` as `memberships` alone."""
        return outputs

    def calls(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(Q,): the class of each row of (Q, outputs), or whether it is high beside the training `values`."""
        return outputs[:, 0] > 0

    def partly_known(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Which of some new labels are given, and the values of those."""
        values = pd.to_numeric(pd.Series(np.asarray(y, dtype=object).ravel())).to_numpy(float, na_value=np.nan)
        return np.isfinite(values), values[np.isfinite(values)]

    def to_y(self, values: np.ndarray) -> np.ndarray:
        """The values in a form that a model's `fit` takes."""
        return values

    def predict(self, model: Any, rows: Any, training_values: np.ndarray) -> np.ndarray:
        """What `score` judges, from a fitted scikit-learn model."""
        return model.predict(rows)

    def weights(self, values: np.ndarray) -> np.ndarray:
        """How much each sample counts in `score`. They sum to 1."""
        return np.full(len(values), 1 / len(values))

    def agreement(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """(B, Q): how far the outputs point towards the answers. Importances share it out among the columns."""
        return -self.loss(outputs, answers)

    def to_header(self) -> Any:
        """JSON values, from which `from_header` makes it again."""
        return vars(self)

    @classmethod
    def from_header(cls, stored: Any) -> Self:
        return cls(**stored)


def halves(values: np.ndarray) -> np.ndarray:
    """(N,) strata: 0 for the lower half and 1 for the upper. Ties are parted, so that neither is ever small."""
    return (2 * values.argsort(stable=True).argsort() // len(values)).astype(np.int64)


def low_and_high(values: Tensor) -> Tensor:
    """(B, S) -> (B, S, 2): memberships (1 - z) / 2 and (1 + z) / 2, where z is a value's z score.

    For two classes of one size z is -1 or 1, and these are their indicators. So a difference of class means becomes a
    regression's slope, and a variance within classes its residual variance.
    """
    centred = values - values.mean(1, keepdim=True)
    scores = centred / centred.square().mean(1, keepdim=True).sqrt().clamp_min(1e-30)
    return (1 + scores[..., None] * scores.new_tensor([-1, 1])) / 2


def low_and_high_of(values: np.ndarray) -> np.ndarray:
    """`low_and_high` for one table, (N,) -> (N, 2)."""
    scores = (values - values.mean()) / max(values.std(), 1e-30)
    return np.column_stack([1 - scores, 1 + scores]) / 2
