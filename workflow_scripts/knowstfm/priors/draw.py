"""A prior is a pure function from a place in a run to an episode, so a resumed run sees what it would have seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from knowstfm.models.task import Episode, Task
from knowstfm.targets.classes import ClassTarget


@dataclass(frozen=True)
class Draw:
    """Episode `index` of the `total` that a run asks for, with `tables` tables in it."""

    seed: int
    index: int
    total: int
    tables: int

    def generator(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.index])

    @property
    def progress(self) -> float:
        """0 at the run's first episode and 1 at its last."""
        return self.index / max(self.total - 1, 1)


type Prior = Callable[[Draw], Episode]


def split_episode(rows: Tensor, labels: Tensor, support: int, classes: int, **extras: Any) -> Episode:
    """Make the first `support` of the rows (B, R, C) the context and ask for the labels (B, R) of the others."""
    rows, labels = rows.float(), labels.long()
    task = Task(rows[:, :support], labels[:, :support], rows[:, support:], ClassTarget(classes), **extras)
    return Episode(task, labels[:, support:])
