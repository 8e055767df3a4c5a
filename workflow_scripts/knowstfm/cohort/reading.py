"""From a user's files to a cohort, in one direction: open, find the table, orient, join, name the genes, scale.

Whatever is recognised, changed or left out is said in `notes`.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.features import Types, read_features, read_known_features
from knowstfm.cohort.formats import Source, read_cls, read_source
from knowstfm.cohort.groups import guess_group, join_related
from knowstfm.cohort.joining import join_sheet, name_left_out
from knowstfm.cohort.labels import read_labels, value_keys
from knowstfm.cohort.long_form import widened
from knowstfm.cohort.options import CohortOptions, FeatureOptions
from knowstfm.cohort.proteins import protein_intensities
from knowstfm.cohort.samples import Samples, orient
from knowstfm.cohort.table import Table, from_frame
from knowstfm.data.limits import MAX_FEATURES, MAX_SAMPLES
from knowstfm.data.names import counting_order, names_handling, names_outcome_or_design, names_personal_data, squeeze
from knowstfm.features.normalisation import Measurement
from knowstfm.io.inputs import format_suffix
from knowstfm.io.messages import listed


def read_cohort(options: CohortOptions) -> Cohort:
    notes: list[str] = []
    asked = options.labels
    source, layout = _find_table(options, notes)
    samples, sheet, relatives, label = _samples_and_sheet(source, options, layout, notes)
    tables = [samples.table] if sheet is None else [sheet, samples.table]

    def column_of(name: str, flag: str) -> tuple[Table, int]:
        table = next((table for table in tables if table.find(name) is not None), tables[0])
        return table, table.require(name, flag)

    if label is None:
        raise ValueError(f"Name the column to predict with --label, one of {listed(tables[0].header, 30)}.")
    label_table, label_column = column_of(label, "--label")
    labels = read_labels(label_table, label_column, asked.classes, notes)
    group = None if asked.group == "none" else asked.group or guess_group(tables, label, labels, notes)
    keys = value_keys(*column_of(group, "--group")) if group else samples.ids
    if clash := [name for name in layout.keep if squeeze(name) in (squeeze(label), squeeze(group or label))]:
        raise ValueError(f"--keep {clash[0]!r} is the label or the group, and so cannot be a feature.")

    # The label and the group are no features, even where the data repeat them beside a sample sheet.
    # The gene KRAS, whose values are many, is no copy of a label KRAS.
    reserved = {samples.table.find(group) if group else None}
    copy, levels = samples.table.find(label), {"", *value_keys(label_table, label_column)}
    if copy is not None and len({"", *value_keys(samples.table, copy)}) <= max(len(levels), len(labels) / 4):
        reserved.add(copy)
    table = samples.table.columns([column for column in range(len(samples.table.header)) if column not in reserved])
    set_aside = [*samples.set_aside, label, group or label, *(sheet.header if sheet is not None else [])]
    samples = replace(samples, table=table, set_aside=[name for name in set_aside if table.find(name) is None])
    # In order of id, so that folds and scores do not depend on how the file was sorted.
    kept = sorted(_usable_rows(samples, labels, notes), key=lambda row: counting_order(samples.ids[row]))
    samples = _with_sheet_columns(samples, sheet, list(layout.keep), "--keep").rows(kept)
    _require_distinct(samples.ids)
    features, measurement = read_features(samples, layout, source.platform, notes)
    labels, keys, relatives = ([each[row] for row in kept] for each in (labels, keys, relatives))

    counts = Counter(labels)
    sizes = listed(f"{name}: {count}" for name, count in sorted(counts.items()))
    if len(counts) < 2:
        raise ValueError(f"The label {label!r} needs two classes or more, but the samples have {sizes or 'none'}.")
    notes.append(f"{len(labels):,} samples have a label: {sizes}.")
    if not all(keys):
        raise ValueError(
            f"These samples have no {group!r}, so they could not be kept apart from their relatives: "
            f"{listed(name for name, key in zip(samples.ids, keys, strict=True) if not key)}. "
            "Fill it in, or pass --group none."
        )
    features = _within_limits(features, notes)
    groups = join_related([keys, relatives], features, labels, asked.group != "none", notes)
    if group and names_personal_data(group):  # the groups are written beside the predictions
        groups = [f"person {number + 1}" for number in pd.factorize(np.array(groups))[0]]
    known = None if sheet is None else sheet.rows(kept)
    described = _described(known, tables[-1].rows(kept), {label, group or label, *features})
    return Cohort(features, labels, groups, label_table.header[label_column], group, measurement, notes, described)


def read_unlabelled(
    options: CohortOptions, types: Types, trained: Measurement, notes: list[str]
) -> tuple[pd.DataFrame, Measurement]:
    """The features of new samples, for a model that was fitted on the columns in `types`."""
    source, layout = _find_table(options, notes)
    table, known = source.table, set(map(squeeze, types))
    if options.labels.samples or (source.sheet is not None and trained.covariates):
        samples, sheet, _, _ = _samples_and_sheet(source, options, layout, notes)
        in_sheet = [name for name in types if sheet is not None and sheet.find(name) is not None]
        wanted = [name for name in in_sheet if trained.kind != "genes" or name in trained.covariates]
        samples = _with_sheet_columns(samples, sheet, wanted, "The model's")
    else:
        if layout.samples_in is None:
            across, down = (len(known.intersection(map(squeeze, side))) for side in (table.header, table.text(0)))
            if across == down:  # other identifiers than the model's, and genes outnumber samples
                across, down = len(table.header), len(table) * (trained.kind == "genes")
            layout = replace(layout, samples_in="rows" if across > down else "columns")
        reserved = {column for column, name in enumerate(table.header) if squeeze(name) in known}
        samples = orient(table, layout, reserved, notes)
    _require_distinct(samples.ids)
    if not (kept := _usable_rows(samples, ["any"] * len(samples.ids), notes)):
        raise ValueError(f"{options.data} holds no sample with values. Check --samples-in.")
    return read_known_features(samples.rows(kept), types, trained, layout, source.platform, notes)


def _find_table(options: CohortOptions, notes: list[str]) -> tuple[Source, FeatureOptions]:
    """The data as one matrix, and the user's options together with what the format settles."""
    asked, layout = options.labels, options.features
    source = read_source(options.data, options.data_table, notes, label=None if asked.samples else asked.label)
    if source.samples_in is None:
        if (proteins := protein_intensities(source.table, notes)) is not None:
            is_linear = np.nanmax(proteins.numbers, initial=0) > 100
            layout = replace(layout, scale=layout.scale or ("linear" if is_linear else "log"))
            source = Source(proteins, samples_in="columns")
        elif (wide := widened(source.table, layout, notes)) is not None:
            return Source(wide), replace(
                layout, samples_in="rows", gene_column=None, id=layout.id if asked.samples else wide.header[0]
            )
    if source.samples_in is not None:
        layout = replace(layout, samples_in=layout.samples_in or source.samples_in, features=layout.features or "genes")
    return source, layout


def _samples_and_sheet(
    source: Source, options: CohortOptions, layout: FeatureOptions, notes: list[str]
) -> tuple[Samples, Table | None, list[str], str | None]:
    """The samples; the sheet with a row for each; what each was joined by; and the name of the label's column."""
    table, sheet, asked = source.table, source.sheet, options.labels
    if asked.samples and format_suffix(asked.samples) == ".cls":
        classes, label = read_cls(asked.samples, options.samples_table), asked.label or "class"
        samples_in = layout.samples_in or ("rows" if len(table) == len(classes) else "columns")
        samples = orient(table, replace(layout, samples_in=samples_in), set(), notes)
        if len(classes) != len(samples.ids):
            raise ValueError(f"{asked.samples} labels {len(classes)} samples, but the data hold {len(samples.ids)}.")
        notes.append("A CLS file has no ids, so its classes follow the order of the samples in the data.")
        return samples, from_frame(pd.DataFrame({label: classes})), samples.ids, label
    if asked.samples:
        given = read_source(asked.samples, options.samples_table, notes, label=asked.label, is_sheet=True)
        sheet = given.sheet or given.table
    if sheet is not None:
        return *join_sheet(table, sheet, layout, asked.label, notes), asked.label
    if layout.samples_in is None:
        in_first_column = asked.label is not None and squeeze(asked.label) in map(squeeze, table.text(0))
        as_a_row = in_first_column and table.find(asked.label or "") is None
        layout = replace(layout, samples_in="columns" if as_a_row else "rows")
    samples = orient(table, layout, {table.find(name) for name in (asked.label, asked.group) if name}, notes)
    return samples, None, samples.ids, asked.label


def _with_sheet_columns(samples: Samples, sheet: Table | None, names: list[str], flag: str) -> Samples:
    """With those of the named columns that only the sheet has."""
    if sheet is None or not (absent := [name for name in names if samples.table.find(name) is None]):
        return samples
    return replace(samples, table=samples.table.joined(sheet.columns([sheet.require(name, flag) for name in absent])))


def _described(sheet: Table | None, data: Table, used: set[str]) -> dict[str, list[str]]:
    """What else is known of the samples, and may go with the label: the sheet, and the data's text and outcomes."""
    has_text = data.has_text
    others = [column for column, name in enumerate(data.header) if has_text[column] or names_outcome_or_design(name)]
    table = data.columns(others) if sheet is None else sheet.joined(data.columns(others))
    taken, found = set(map(squeeze, used)), {}
    for column, name in enumerate(table.header):
        if name and squeeze(name) not in taken and not names_personal_data(name):
            keys = value_keys(table, column)
            if len(set(keys)) <= len(keys) / 2 or names_handling(name):  # ids stay behind
                found[name] = keys
    return found


def _usable_rows(samples: Samples, labels: list[str], notes: list[str]) -> list[int]:
    ids, table = samples.ids, samples.table
    measured = (~np.isnan(table.numbers) | table.is_text).any(axis=1) | (not table.header)
    name_left_out([name for name, label in zip(ids, labels, strict=True) if not label], "without a class", notes)
    name_left_out([name for name, seen in zip(ids, measured, strict=True) if not seen], "without values", notes)
    return [row for row, label in enumerate(labels) if label and measured[row]]


def _require_distinct(ids: list[str]) -> None:
    if repeated := [name for name, uses in Counter(ids).items() if uses > 1 or not name]:
        raise ValueError(
            f"Sample ids must be present and distinct, but these are not: {listed(repeated)}. Give each sample its "
            "own id, and tie replicates together with --group."
        )


def _within_limits(features: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if features.shape[1] > MAX_FEATURES:  # a whole GENCODE annotation is just over the limit
        flat = (features == features.iloc[0]).all()
        features = features.loc[:, ~flat]
        notes.append(f"{flat.sum():,} features with one value in every sample were left out.")
    if len(features) > MAX_SAMPLES or features.shape[1] > MAX_FEATURES:
        raise ValueError(
            f"There are {len(features):,} samples by {features.shape[1]:,} features, and the limit is "
            f"{MAX_SAMPLES:,} by {MAX_FEATURES:,}. Keep fewer, such as the protein-coding genes."
        )
    return features
