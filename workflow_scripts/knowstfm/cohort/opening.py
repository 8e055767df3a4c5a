"""The first steps with any cohort, labelled or not: open the files, find the table, orient it, join the sheet."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from knowstfm.cohort.formats import Source, read_cls, read_source
from knowstfm.cohort.joining import join_sheet, name_left_out
from knowstfm.cohort.long_form import widened
from knowstfm.cohort.options import CohortOptions, FeatureOptions
from knowstfm.cohort.parsing import from_frame
from knowstfm.cohort.proteins import protein_intensities
from knowstfm.cohort.samples import Samples, orient
from knowstfm.cohort.table import Table
from knowstfm.data.names import squeeze
from knowstfm.io.inputs import format_suffix
from knowstfm.io.messages import listed

CLS_LABEL = "class"  # the format gives its one column no title


def find_table(options: CohortOptions, notes: list[str]) -> tuple[Source, FeatureOptions]:
    """The data as one matrix, and the user's options together with what the format settles."""
    asked, layout = options.labels, options.features
    source = read_source(options.data, options.data_table, notes, label=None if asked.samples else asked.title)
    if source.samples_in is None:
        if (proteins := protein_intensities(source.table, notes)) is not None:
            is_linear = np.nanmax(proteins.numbers.read(), initial=0) > 100
            layout = replace(layout, scale=layout.scale or ("linear" if is_linear else "log"))
            source = Source(proteins, samples_in="columns")
        elif (wide := widened(source.table, layout, notes)) is not None:
            return Source(wide), replace(
                layout, samples_in="rows", gene_column=None, id=layout.id if asked.samples else wide.header[0]
            )
    if source.samples_in is not None:
        layout = replace(layout, samples_in=layout.samples_in or source.samples_in, features=layout.features or "genes")
    return source, layout


def is_cls(path: str | None) -> bool:
    return path is not None and format_suffix(path) == ".cls"


def samples_and_sheet(
    source: Source, options: CohortOptions, layout: FeatureOptions, notes: list[str], keep_unlisted: bool = False
) -> tuple[Samples, Table | None, list[str]]:
    """The samples; the sheet with a row for each; and what each was joined by."""
    table, sheet, asked = source.table, source.sheet, options.labels
    if asked.samples and is_cls(asked.samples):
        classes = read_cls(asked.samples, options.samples_table)
        samples_in = layout.samples_in or ("rows" if len(table) == len(classes) else "columns")
        samples = orient(table, replace(layout, samples_in=samples_in), set(), notes)
        if len(classes) != len(samples.ids):
            raise ValueError(f"{asked.samples} labels {len(classes)} samples, but the data hold {len(samples.ids)}.")
        notes.append("A CLS file has no ids, so its classes follow the order of the samples in the data.")
        return samples, from_frame(pd.DataFrame({asked.title or CLS_LABEL: classes})), samples.ids
    if asked.samples:
        given = read_source(asked.samples, options.samples_table, notes, label=asked.title, is_sheet=True)
        sheet = given.sheet or given.table
    if sheet is not None:
        return join_sheet(table, sheet, layout, asked.outcome_columns, notes, keep_unlisted)
    if layout.samples_in is None:
        in_first_column = asked.title is not None and squeeze(asked.title) in map(squeeze, table.text(0))
        as_a_row = in_first_column and table.find(asked.title or "") is None
        layout = replace(layout, samples_in="columns" if as_a_row else "rows")
    named = [*asked.outcome_columns, *asked.covariates, asked.group, asked.batch]
    samples = orient(table, layout, {table.find(name) for name in named if name}, notes)
    return samples, None, samples.ids


def measured_rows(samples: Samples, notes: list[str]) -> np.ndarray:
    """Which samples have any value."""
    table = samples.table
    measured = np.concatenate([~np.isnan(block).all(axis=1) for _, block in table.numbers.blocks()])
    for words in table.words.values():
        measured |= words.astype(bool)
    measured |= not table.header
    name_left_out([name for name, seen in zip(samples.ids, measured, strict=True) if not seen], "without values", notes)
    return measured


def require_distinct(ids: list[str]) -> None:
    if repeated := [name for name, uses in Counter(ids).items() if uses > 1 or not name]:
        raise ValueError(
            f"Sample ids must be present and distinct, but these are not: {listed(repeated)}. Give each sample its "
            "own id, and tie replicates together with --group."
        )
