"""The files of a new cohort, read for a model whose columns are settled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from knowstfm.cohort.batches import read_batches
from knowstfm.cohort.covariates import with_known_columns
from knowstfm.cohort.features import Types, read_known_features
from knowstfm.cohort.opening import find_table, measured_rows, require_distinct, samples_and_sheet
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.samples import orient
from knowstfm.cohort.table import Table, column_among
from knowstfm.data.names import squeeze
from knowstfm.features.normalisation import Measurement


@dataclass(frozen=True)
class NewSamples:
    features: pd.DataFrame  # a row per sample, indexed by id
    scale: str | None  # of the genes, in the file
    tables: list[Table]  # the sheet if there is one, and the data's columns that the model does not know
    relatives: list[str]  # what each was joined to the sheet by
    batches: np.ndarray  # (N,) names; all "" without --batch

    @property
    def ids(self) -> list[str]:
        return list(self.features.index)

    def rows(self, kept: np.ndarray) -> NewSamples:
        tables, relatives = [table.rows(kept) for table in self.tables], [self.relatives[row] for row in kept]
        return NewSamples(self.features.iloc[kept], self.scale, tables, relatives, self.batches[kept])


def read_new_samples(
    options: CohortOptions, types: Types, trained: Measurement, notes: list[str], keep_unlisted: bool = False
) -> NewSamples:
    """For a model that was fitted on the columns in `types`. `keep_unlisted` keeps samples that the sheet lacks."""
    source, layout = find_table(options, notes)
    table, known, asked = source.table, set(map(squeeze, types)), options.labels
    if asked.samples or asked.title or (source.sheet is not None and (trained.covariates or asked.batch)):
        samples, sheet, relatives = samples_and_sheet(source, options, layout, notes, keep_unlisted)
    else:
        if layout.samples_in is None:
            across, down = (len(known.intersection(map(squeeze, side))) for side in (table.header, table.text(0)))
            if across == down:  # other identifiers than the model's, and genes outnumber samples
                across, down = len(table.header), len(table) * (trained.kind == "genes")
            layout = replace(layout, samples_in="rows" if across > down else "columns")
        reserved = {column for column, name in enumerate(table.header) if squeeze(name) in known}
        samples, sheet = orient(table, layout, reserved, notes), None
        relatives = samples.ids
    beside = samples.table.without([column for column, name in enumerate(samples.table.header) if name in types])
    tables = [beside] if sheet is None else [sheet, beside]
    # Among genes, a numeric outcome would be normalised with them, and so reach the predictions.
    named = [*asked.outcome_columns, *filter(None, [asked.batch])]
    roles = [samples.table.find(name) for name in named]
    own = [column for column in roles if column is not None and samples.table.header[column] not in types]
    samples = replace(samples, table=samples.table.without(own), set_aside=[*samples.set_aside, *named])
    require_distinct(samples.ids)
    if not (kept := np.flatnonzero(measured_rows(samples, notes)).tolist()):
        raise ValueError(f"{options.data} holds no sample with values. Check --samples-in.")
    others = list(trained.covariates if trained.kind == "genes" else types)
    samples = with_known_columns(samples, sheet, others, types.keys() - others).rows(kept)
    if asked.batch:
        batches = read_batches(
            *column_among([each.rows(kept) for each in tables], asked.batch, "--batch"), samples.ids, notes
        )
        samples = replace(samples, batches=batches)
    features, measurement = read_known_features(samples, types, trained, layout, source.platform, notes)
    tables, relatives = [each.rows(kept) for each in tables], [relatives[row] for row in kept]
    return NewSamples(features, measurement.scale, tables, relatives, np.array(samples.batches or [""] * len(kept)))
