"""Cross-validation: splits, and predictions for the rows that each holds out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from knowstfm.targets.base import Target


@dataclass(frozen=True)
class Split:
    """Positions of rows. Whatever is learnt, from selection to early stopping, is learnt from `train` alone."""

    seed: int
    fold: int
    train: list[int]
    test: list[int]
    columns: list[str] = field(default_factory=list)  # those that a model gets; if empty, all

    def rows(self, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The training rows and the test rows."""
        table = table[self.columns] if self.columns else table
        return table.iloc[self.train], table.iloc[self.test]

    def predict(
        self, model: Any, target: Target, table: pd.DataFrame, values: np.ndarray, batches: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit `model` on the training rows, and only then show it the test rows. `batches` go to its `fit`."""
        training, test = self.rows(table)
        options = {} if batches is None else {"batches": np.asarray(batches)[self.train]}
        model.fit(training, target.to_y(values[self.train]), **options)
        return target.predict(model, test, values[self.train])


def make_splits(strata: ArrayLike, folds: int, seeds: Iterable[int], groups: ArrayLike | None = None) -> list[Split]:
    """The folds of `assign_folds` for each seed. Groups may leave one of them empty, and it is then left out."""
    assignments = {seed: assign_folds(strata, folds, seed, groups) for seed in seeds}
    return [split for seed, assigned in assignments.items() for split in splits_of(assigned, seed)]


def splits_of(assigned: np.ndarray, seed: int) -> list[Split]:
    """From each row's test fold."""
    return [
        Split(seed, fold, np.flatnonzero(assigned != fold).tolist(), np.flatnonzero(assigned == fold).tolist())
        for fold in np.unique(assigned).tolist()
    ]


def pooled(splits: Sequence[Split], predictions: Sequence[np.ndarray]) -> np.ndarray:
    """The splits' predictions for their test rows, as (seeds, rows, ...)."""
    seeds = list(dict.fromkeys(split.seed for split in splits))
    joined = np.empty((len(seeds), len(splits[0].train) + len(splits[0].test), *predictions[0].shape[1:]))
    for split, predicted in zip(splits, predictions, strict=True):
        joined[seeds.index(split.seed), split.test] = predicted
    return joined


def out_of_fold(
    build: Callable[[], Any],
    target: Target,
    table: pd.DataFrame,
    values: np.ndarray,
    splits: Sequence[Split],
    batches: ArrayLike | None = None,
) -> np.ndarray:
    """What `target.score` judges, from a new model for each split."""
    return pooled(splits, [split.predict(build(), target, table, values, batches) for split in splits])


def assign_folds(strata: ArrayLike, folds: int, seed: int, groups: ArrayLike | None = None) -> NDArray[np.int64]:
    """The test fold of each row: stratified, with the rows of one group kept together.

    Every class is in every fold's training rows, or this raises.
    """
    classes, codes = np.unique(np.asarray(strata), return_inverse=True)
    groups = None if groups is None else np.asarray(groups)
    if len(classes) < 2:
        raise ValueError(f"Classification needs two classes or more, but the labels hold only {classes.tolist()}.")
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(folds, shuffle=True, random_state=seed)
    assigned = np.empty(len(codes), dtype=np.int64)
    for fold, (_, test) in enumerate(splitter.split(codes, codes, groups)):
        assigned[test] = fold
    for code, name in enumerate(classes.tolist()):
        if len(np.unique(assigned[codes == code])) < 2:
            raise ValueError(
                f"All {np.sum(codes == code)} rows of class {name!r} fall in one fold, so no model could learn it "
                f"there. It needs more {'rows' if groups is None else 'groups'}: merge it with another or drop it."
            )
    return assigned
