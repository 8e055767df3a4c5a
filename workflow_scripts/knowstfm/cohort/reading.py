"""From a user's files to a cohort. Whatever is recognised, changed or left out is said in `notes`."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.features import Measurement, read_features
from knowstfm.cohort.formats import Source, read_cls, read_source, suffix
from knowstfm.cohort.labels import read_labels, value_keys
from knowstfm.cohort.names import counting_order, names_a_person, squeeze
from knowstfm.cohort.options import CohortOptions, FeatureOptions
from knowstfm.cohort.samples import Samples, find_join, guess_id_column, match_ids, samples_in_columns, samples_in_rows
from knowstfm.cohort.table import Table, from_frame
from knowstfm.limits import MAX_FEATURES, MAX_SAMPLES
from knowstfm.messages import listed


def read_cohort(options: CohortOptions) -> Cohort:
    notes: list[str] = []
    asked = options.labels
    source = read_source(options.data, options.data_table, notes, label=None if asked.samples else asked.label)
    layout = replace(options.features, samples_in=options.features.samples_in or source.samples_in)
    if source.samples_in is not None:
        layout = replace(layout, features=layout.features or "genes")
    samples, sheet, label = _samples_and_sheet(source, options, layout, notes)

    def column_of(name: str, flag: str) -> tuple[Table, int]:
        table = (
            samples.table
            if sheet is None or (sheet.find(name) is None and samples.table.find(name) is not None)
            else sheet
        )
        return table, table.require(name, flag)

    if label is None:
        raise ValueError(
            f"Name the column to predict with --label, one of {listed((sheet or samples.table).header, 30)}."
        )
    label_table, label_column = column_of(label, "--label")
    labels = read_labels(label_table, label_column, asked.classes, notes)
    group = None if asked.group == "none" else asked.group or _guess_group(sheet or samples.table, label, notes)
    keys = value_keys(*column_of(group, "--group")) if group else [""] * len(labels)

    # The label and the group are no features, even where the data repeat them beside a sample sheet.
    # The gene KRAS, whose values are many, is no copy of a label KRAS.
    reserved = {samples.table.find(group) if group else None}
    copy, levels = samples.table.find(label), {"", *value_keys(label_table, label_column)}
    if copy is not None and len({"", *value_keys(samples.table, copy)}) <= max(len(levels), len(labels) / 4):
        reserved.add(copy)
    table = samples.table.columns([column for column in range(len(samples.table.header)) if column not in reserved])
    # In order of id, so that folds and scores do not depend on how the file was sorted.
    kept = sorted(_usable_rows(samples.ids, labels, table, notes), key=lambda row: counting_order(samples.ids[row]))
    samples = Samples([samples.ids[row] for row in kept], table.rows(kept), samples.transposed)
    _require_distinct(samples.ids)
    features, measurement = read_features(samples, layout, source.platform, notes)
    labels, keys = [labels[row] for row in kept], [keys[row] for row in kept]

    counts = Counter(labels)
    sizes = listed(f"{name}: {count}" for name, count in sorted(counts.items()))
    if len(counts) < 2:
        raise ValueError(f"The label {label!r} needs two classes or more, but the samples have {sizes or 'none'}.")
    notes.append(f"{len(labels):,} samples have a label: {sizes}.")
    if group and not all(keys):
        raise ValueError(
            f"These samples have no {group!r}, so they could not be kept apart from their relatives: "
            f"{listed(name for name, key in zip(samples.ids, keys, strict=True) if not key)}. "
            "Fill it in, or pass --group none."
        )
    groups = _with_copies_joined(keys if group else samples.ids, features, notes)
    name = label_table.header[label_column]
    return Cohort(_within_limits(features, notes), labels, groups, name, group, measurement, notes)


def read_unlabelled(
    options: CohortOptions, names: Collection[str], categorical: dict[str, bool] | None, notes: list[str]
) -> tuple[pd.DataFrame, Measurement]:
    """The features of new samples, for a model that was fitted on `names`."""
    source = read_source(options.data, options.data_table, notes)
    table, known = source.table, set(map(squeeze, names))
    samples_in = options.features.samples_in or source.samples_in
    if samples_in is None:
        in_header, in_column = (len(known.intersection(map(squeeze, side))) for side in (table.header, table.text(0)))
        if in_header == in_column:  # other identifiers than the model's, and genes outnumber samples
            in_header, in_column = len(table.header), len(table) * (categorical is None)
        samples_in = "rows" if in_header > in_column else "columns"
    reserved = {column for column, name in enumerate(table.header) if squeeze(name) in known}
    samples = _unjoined(table, replace(options.features, samples_in=samples_in), reserved, notes)
    _require_distinct(samples.ids)
    kept = _usable_rows(samples.ids, ["any"] * len(samples.ids), samples.table, notes)
    samples = Samples([samples.ids[row] for row in kept], samples.table.rows(kept), samples.transposed)
    return read_features(samples, replace(options.features, features="genes"), source.platform, notes, categorical)


def _samples_and_sheet(
    source: Source, options: CohortOptions, layout: FeatureOptions, notes: list[str]
) -> tuple[Samples, Table | None, str | None]:
    """The samples, the sheet with a row for each of them, and the name of the label's column."""
    table, sheet, asked = source.table, source.sheet, options.labels
    if asked.samples and suffix(asked.samples) == ".cls":
        classes = read_cls(asked.samples, options.samples_table)
        samples_in = layout.samples_in or ("rows" if len(table) == len(classes) else "columns")
        samples = _unjoined(table, replace(layout, samples_in=samples_in), set(), notes)
        if len(classes) != len(samples.ids):
            raise ValueError(f"{asked.samples} labels {len(classes)} samples, but the data hold {len(samples.ids)}.")
        notes.append("A CLS file has no ids, so its classes follow the order of the samples in the data.")
        return samples, from_frame(pd.DataFrame({asked.label or "class": classes})), asked.label or "class"
    if asked.samples:
        given = read_source(asked.samples, options.samples_table, notes, label=asked.label, is_sheet=True)
        sheet = given.sheet or given.table
    if sheet is not None:
        return *_joined(table, sheet, layout, asked.label, notes), asked.label
    in_first_column = asked.label is not None and squeeze(asked.label) in map(squeeze, table.text(0))
    if layout.samples_in is None:
        as_a_row = in_first_column and table.find(asked.label or "") is None
        layout = replace(layout, samples_in="columns" if as_a_row else "rows")
    reserved = {table.find(name) for name in (asked.label, asked.group) if name}
    return _unjoined(table, layout, reserved, notes), None, asked.label


def _unjoined(table: Table, layout: FeatureOptions, reserved: Collection[int | None], notes: list[str]) -> Samples:
    if layout.samples_in == "columns":
        return samples_in_columns(table, layout, [], notes)
    return samples_in_rows(table, guess_id_column(table, layout, set(reserved)), notes)


def _joined(
    table: Table, sheet: Table, layout: FeatureOptions, label: str | None, notes: list[str]
) -> tuple[Samples, Table]:
    join = find_join(table, sheet, layout)
    sheet_ids = sheet.text(join.sheet_column)
    if join.data_column is None:
        samples = samples_in_columns(table, layout, sheet_ids, notes)
    else:
        samples = samples_in_rows(table, join.data_column, notes)
    found = match_ids(samples.ids, sheet_ids)
    notes.append(f"Samples are joined to the sheet by its column {sheet.header[join.sheet_column]!r} (--id).")
    if (column := sheet.find(label or "")) is not None:
        keys = value_keys(sheet, column)
        if torn := [sheet_ids[rows[0]] for rows in found if len({keys[row] for row in rows}) > 1]:
            raise ValueError(
                f"The sheet lists {listed(torn)} more than once, with different labels. Keep one row each."
            )
    joined = {row for rows in found for row in rows}
    _name_left_out([name for name, rows in zip(samples.ids, found, strict=True) if not rows], "not in the sheet", notes)
    _name_left_out([name for row, name in enumerate(sheet_ids) if name and row not in joined], "not in the data", notes)
    kept = [position for position, rows in enumerate(found) if rows]
    samples = Samples([samples.ids[position] for position in kept], samples.table.rows(kept), samples.transposed)
    return samples, sheet.rows([found[position][0] for position in kept])


def _guess_group(table: Table, label: str, notes: list[str]) -> str | None:
    """A column of patients with repeats. Ignoring one would let a model recognise the patient instead of the class."""
    for column, name in enumerate(table.header):
        if squeeze(name) != squeeze(label) and (names_a_person(name) or squeeze(name) == "id"):
            keys = list(filter(None, value_keys(table, column)))
            if 2 < len(set(keys)) < len(keys):
                notes.append(f"Values of {name!r} repeat, so its samples stay together in a fold (--group).")
                return name
    return None


def _usable_rows(ids: list[str], labels: list[str], table: Table, notes: list[str]) -> list[int]:
    measured = (~np.isnan(table.numbers) | table.is_text).any(axis=1) | (not table.header)
    _name_left_out([name for name, label in zip(ids, labels, strict=True) if not label], "without a class", notes)
    _name_left_out([name for name, seen in zip(ids, measured, strict=True) if not seen], "without values", notes)
    return [row for row, label in enumerate(labels) if label and measured[row]]


def _name_left_out(ids: list[str], reason: str, notes: list[str]) -> None:
    if ids:
        notes.append(f"Left out, {reason}: {listed(ids, MAX_SAMPLES)}.")


def _require_distinct(ids: list[str]) -> None:
    if repeated := [name for name, uses in Counter(ids).items() if uses > 1 or not name]:
        raise ValueError(
            f"Sample ids must be present and distinct, but these are not: {listed(repeated)}. Give each sample its "
            "own id, and tie replicates together with --group."
        )


def _with_copies_joined(groups: list[str], features: pd.DataFrame, notes: list[str]) -> list[str]:
    """One profile under two ids would be tested on itself. In a narrow table, equal rows can be chance."""
    numbers = features.select_dtypes(np.number).to_numpy()
    first: dict[int, int] = {}
    for row, values in enumerate(numbers if numbers.shape[1] >= 100 else []):
        if (original := first.setdefault(hash(values.tobytes()), row)) != row and groups[row] != groups[original]:
            notes.append(f"{listed(features.index[[original, row]])} have identical values, and stay in one fold.")
            groups = [groups[original] if group == groups[row] else group for group in groups]
    return groups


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
