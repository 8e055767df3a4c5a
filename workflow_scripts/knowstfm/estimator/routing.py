"""Which predictor takes which new rows, which rows are refused, and whether a cohort needs aligning."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.new_cohort import fewest_to_align
from knowstfm.estimator.new_rows import TrainingRange, compared_rows, encode_new_rows
from knowstfm.estimator.reader import Reader, Reading
from knowstfm.estimator.row_by_row import RowByRow
from knowstfm.features.encoding import column_kinds
from knowstfm.features.footprint import cohort_difference
from knowstfm.features.platforms import FEWEST_TO_BRIDGE
from knowstfm.models.backbone import Backbone, Predictor
from knowstfm.models.task import with_gradients


class Router:
    def __init__(self, fitted: FittedTable, model: Backbone) -> None:
        self.fitted, self.model, self.range = fitted, model, TrainingRange(fitted)
        self.reads_any_platform = fitted.is_profile and model.travels

    @cached_property
    @with_gradients()
    def reader(self) -> Reader:
        """Of rows like the training rows. A model that is loaded only to be adapted never needs it."""
        return Reader.fit(self.fitted, self.model)

    @cached_property
    def row_by_row(self) -> RowByRow:
        return RowByRow(self.fitted, self.model, self.reader)

    def can_match_by_name(self, X: Any) -> bool:
        """A profile of genes, or a cohort that the model was fitted to, may lack some columns and have others."""
        fitted = self.fitted
        is_flexible = fitted.cohort is not None or self.reads_any_platform
        if not (is_flexible and isinstance(X, pd.DataFrame)) or X.columns.equals(fitted.columns):
            return False
        present = fitted.columns[fitted.kept].isin(X.columns)
        return bool(present.all() or (present[~fitted.genes].all() and present[fitted.genes].sum() >= FEWEST_TO_BRIDGE))

    def readings(self, table: pd.DataFrame, allow_shift: bool) -> Iterator[Reading]:
        """The rows of a table of the model's columns, each with the predictor that suits it."""
        fitted, rows = self.fitted, encode_new_rows(self.fitted, table)
        if not allow_shift:
            self._refuse_other_scales(rows, are_dates=np.isin(column_kinds(table)[fitted.kept], list("mM")))
        if fitted.is_aligned:
            return iter([self.reader.read(rows)])
        if self.reads_any_platform and not allow_shift:
            return self.row_by_row.readings(rows)
        return iter([self.reader.read(fitted.without_batches(rows))])

    def _refuse_other_scales(self, rows: np.ndarray, are_dates: np.ndarray) -> None:
        fitted, some = self.fitted, compared_rows(rows)
        if not fitted.is_aligned:
            calls = None if self.reads_any_platform else partial(_calls, fitted, self.reader.predictor)
            self.range.require(fitted.without_batches(some), calls, skipped=are_dates)
        elif fitted.genes.any():  # aligning leaves the other columns in their units
            self.range.require(some, None, skipped=are_dates)


def calls_for_aligning(fitted: FittedTable, model: Backbone, rows: np.ndarray, notes: list[str]) -> bool:
    """For a cohort's rows of the kept columns. The reason is added to the `notes`."""
    is_large_enough = len(rows) >= fewest_to_align(fitted)
    if fitted.batches is not None and is_large_enough:
        difference: str | None = "it is taken as a batch of its own"
    elif fitted.is_profile:
        known, new = fitted.genes_of(fitted.training.rows), fitted.genes_of(fitted.without_batches(rows))
        difference = cohort_difference(known, fitted.strata, new)
    else:
        calls = partial(_calls, fitted, model.condition(fitted.task()))
        difference = TrainingRange(fitted).shift(fitted.without_batches(rows), calls)
    if difference is None:
        notes.append("The new samples are on the training samples' scale, so each was predicted by itself.")
        return False
    notes.append(f"This cohort differs from the training samples: {difference[0].lower()}{difference[1:]}.")
    if not is_large_enough:
        notes.append("It has too few samples to be adapted to as a whole, so each was taken by itself.")
    return is_large_enough


def _calls(fitted: FittedTable, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
    return fitted.target.calls(predictor.outputs(rows).cpu().numpy(), fitted.training.labels)
