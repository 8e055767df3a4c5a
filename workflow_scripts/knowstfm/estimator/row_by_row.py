"""Predicting each new row by itself, whatever platform measured it and whichever genes it lacks."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.reader import Reader, Reading
from knowstfm.features.footprint import Footprint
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
    def footprint(self) -> Footprint:
        return Footprint.fit(self.fitted.genes_of(self.fitted.training.rows), self.fitted.strata)

    def readings(self, raw: np.ndarray) -> Iterator[Reading]:
        """From rows of the kept columns. Each row is in one of them."""
        fitted, genes = self.fitted, self.fitted.genes
        rows = fitted.without_batches(raw)
        alike = self.footprint.matches(fitted.genes_of(rows))
        if alike.all() and not np.isnan(rows.sum(axis=0)[genes]).any():
            yield self.reader.read(rows)
            return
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
        for pattern, members in groups.items():
            group = np.frombuffer(pattern, bool)
            columns, reader = ~group[:-1], self._reader_of(group)
            values = rows[members].compress(columns, axis=1)
            reading = Reading(np.array(members), columns, values, None)
            yield (
                reading
                if reader is None
                else replace(reading, rows=reader.read(values).rows, predictor=reader.predictor)
            )

    def _reader_of(self, key: np.ndarray) -> Reader | None:
        """`key` marks the columns that are left out, and last, that the rows are from another platform."""
        columns, other_platform = ~key[:-1], bool(key[-1])
        if not key.any():
            return self.reader
        if not columns.any():
            return None
        if (reader := self.others.get(key.tobytes())) is None:
            reader = Reader.fit(self.fitted.of_columns(columns), self.model, other_platform)
            self.others = dict([*self.others.items(), (key.tobytes(), reader)][-KEPT_FITS:])
        return reader
