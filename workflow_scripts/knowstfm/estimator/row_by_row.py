"""Predicting each new row by itself, whatever platform measured it and whichever genes it lacks."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.reader import Reader
from knowstfm.features.likeness import Likeness
from knowstfm.features.platforms import FEWEST_TO_BRIDGE
from knowstfm.models.backbone import Backbone

MOST_GAPS = 0.1  # of the genes that every training row has; a row that lacks more gets a fit on the others
KEPT_FITS = 3


@dataclass
class RowByRow:
    fitted: FittedTable
    model: Backbone
    reader: Reader  # of all kept columns, as they are
    others: dict[bytes, Reader] = field(default_factory=dict)

    @cached_property
    def likeness(self) -> Likeness:
        return Likeness.fit(self.fitted.training.rows[:, self.fitted.genes], self.fitted.strata)

    def outputs(self, raw: np.ndarray) -> np.ndarray:
        """(N, outputs), from rows of the kept columns."""
        fitted, genes = self.fitted, self.fitted.genes
        rows = fitted.without_batches(raw)
        alike, gaps = self.likeness.alike(rows[:, genes]), np.isnan(rows) & genes
        if alike.all() and not gaps.any():
            return self.reader.outputs(rows)
        rows = np.where(alike[:, None], rows, raw)
        gaps, complete = np.isnan(rows) & genes, ~np.isnan(fitted.training.rows).any(axis=0)
        unplaced = ~alike & (genes.sum() - gaps.sum(axis=1) < FEWEST_TO_BRIDGE)
        # The model has learnt what a gap means only where training had some. Any other absent gene is better left out.
        left_out = gaps & (complete | ~alike[:, None])
        left_out[left_out.sum(axis=1) <= MOST_GAPS * genes.sum()] = False
        left_out[unplaced] = genes
        if unplaced.any():
            warnings.warn(
                f"{unplaced.sum():,} of the {len(rows):,} samples have too few of the model's genes to be placed, so "
                "their genes were not used.",
                stacklevel=4,
            )
        groups: dict[bytes, list[int]] = {}
        for position, key in enumerate(np.column_stack([left_out, ~alike & ~unplaced])):
            groups.setdefault(key.tobytes(), []).append(position)
        outputs = np.empty((len(rows), fitted.target.outputs))
        for pattern, members in groups.items():
            outputs[members] = self._outputs_of_group(np.frombuffer(pattern, bool), rows[members])
        return outputs

    def _outputs_of_group(self, key: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`key` marks the columns that are left out, and last, that the rows are from another platform."""
        columns, other_platform = ~key[:-1], bool(key[-1])
        if not key.any():
            return self.reader.outputs(rows)
        if not columns.any():
            return self.fitted.uninformed_outputs()
        if (reader := self.others.get(key.tobytes())) is None:
            reader = Reader.fit(self.fitted.of_columns(columns), self.model, other_platform)
            self.others = dict([*self.others.items(), (key.tobytes(), reader)][-KEPT_FITS:])
        return reader.outputs(rows[:, columns])
