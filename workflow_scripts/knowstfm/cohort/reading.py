"""From a user's files to a cohort, in one direction: open, find the table, orient, join, name the genes, scale.

Whatever is recognised, changed or left out is said in `notes`.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from knowstfm.cohort.batches import read_batches, require_poolable
from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.copies import in_same_order
from knowstfm.cohort.covariates import other_follow_up, require_fair_covariates, with_named_columns
from knowstfm.cohort.features import read_features
from knowstfm.cohort.groups import find_groups, join_related
from knowstfm.cohort.joining import name_left_out
from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.opening import CLS_LABEL, find_table, is_cls, measured_rows, require_distinct, samples_and_sheet
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.outcome import CLASSES, SURVIVAL, Outcome, read_outcome, require_learnable
from knowstfm.cohort.samples import Samples
from knowstfm.cohort.table import Table, column_among
from knowstfm.data.limits import MAX_FEATURES, MAX_SAMPLES
from knowstfm.data.names import (
    counting_order,
    names_an_id,
    names_handling,
    names_outcome_or_design,
    names_personal_data,
    squeeze,
)
from knowstfm.io.messages import listed


def read_cohort(options: CohortOptions) -> Cohort:
    notes: list[str] = []
    asked = options.labels
    source, layout = find_table(options, notes)
    samples, sheet, relatives = samples_and_sheet(source, options, layout, notes)
    tables = [samples.table] if sheet is None else [sheet, samples.table]
    if is_cls(asked.samples) and not asked.title:
        asked = replace(asked, label=CLS_LABEL)
    outcome = read_outcome(tables, samples.ids, asked, notes)
    group, keys = find_groups(tables, samples.ids, outcome, asked.group, asked.batch, notes)
    roles = [*outcome.names, *filter(None, (group, asked.batch))]
    _require_other_columns(roles, {"--keep": layout.keep, "--covariates": asked.covariates})

    samples = _without_roles(samples, tables, outcome, roles)
    unknown = [name for name, known in zip(samples.ids, outcome.known, strict=True) if not known]
    name_left_out(unknown, f"without {outcome.noun}", notes)
    usable = np.flatnonzero(outcome.known & measured_rows(samples, notes)).tolist()
    # In order of id, so that folds and scores do not depend on how the file was sorted.
    kept = sorted(usable, key=[*map(counting_order, samples.ids)].__getitem__)
    samples, covariates = with_named_columns(samples, sheet, asked.covariates, "--covariates")
    samples, others = with_named_columns(samples, sheet, _beside(layout.keep, asked.covariates), "--keep")
    samples, outcome, tables = samples.rows(kept), outcome.rows(kept), [table.rows(kept) for table in tables]
    keys, relatives = ([each[row] for row in kept] for each in (keys, relatives))
    require_distinct(samples.ids)
    require_learnable(outcome, notes)
    batch = column_among(tables, asked.batch, "--batch") if asked.batch else None
    batches = read_batches(*batch, samples.ids, notes) if batch else None

    layout = replace(layout, keep=(*covariates, *others))
    features, measurement = read_features(replace(samples, batches=batches), layout, source.platform, notes)
    require_fair_covariates(features[covariates], outcome)
    if covariates and features.shape[1] == len(covariates):
        raise ValueError("--covariates names every feature, and leaves nothing to add to them. Leave it out.")
    unasked = features.columns[~measurement.are_genes(features.columns)].difference(layout.keep, sort=False)
    if copies := other_follow_up(features[unasked], outcome, notes):
        features = features.drop(columns=copies)
        measurement = replace(measurement, covariates=tuple(_beside(measurement.covariates, copies)))
    if asked.batch and batches:
        require_poolable(asked.batch, batches, outcome, features, notes)
    if not all(keys):
        raise ValueError(
            f"These samples have no {group!r}, so they could not be kept apart from their relatives: "
            f"{listed(name for name, key in zip(samples.ids, keys, strict=True) if not key)}. "
            "Fill it in, or pass --group none."
        )
    features = _within_limits(features, notes)
    described = _described(None if sheet is None else tables[0], tables[-1], {*roles, *features})
    batch_name = batch[0].header[batch[1]] if batch else None
    del source, samples, tables, batch  # the file's own values take as much memory as the features
    groups = join_related([keys, relatives], features, outcome, batches, asked.group != "none", notes)
    if group and names_personal_data(group):  # the groups are written beside the predictions
        groups = [f"person {number + 1}" for number in pd.factorize(np.array(groups))[0]]
    return Cohort(
        features=features,
        labels=outcome.values.tolist() if outcome.endpoint == CLASSES else [],
        groups=groups,
        label_name=outcome.names[0],
        group_name=group,
        measurement=measurement,
        notes=notes,
        sheet=described,
        endpoint=outcome.endpoint,
        numbers=[] if outcome.endpoint == CLASSES else outcome.values.tolist(),
        event_name=outcome.names[1] if outcome.endpoint == SURVIVAL else None,
        covariates=tuple(covariates),
        batch_name=batch_name,
        batches=batches,
        evidence=asdict(options.evidence) | {"hgnc": layout.hgnc} if options.evidence.evidence else {},
    )


def _require_other_columns(roles: Sequence[str], asked: dict[str, Sequence[str]]) -> None:
    for flag, names in asked.items():
        if clash := [name for name in names if squeeze(name) in map(squeeze, roles)]:
            raise ValueError(f"{flag} {clash[0]!r} is the label or the group or the batch, and so cannot be a feature.")


def _beside(names: Sequence[str], others: Sequence[str]) -> list[str]:
    return [name for name in names if squeeze(name) not in map(squeeze, others)]


def _without_roles(samples: Samples, tables: Sequence[Table], outcome: Outcome, roles: Sequence[str]) -> Samples:
    """The outcome, the group and the batch are no features, even where the data repeat them beside a sample sheet."""
    data, copies = samples.table, {name: samples.table.find(name) for name in roles}
    numeric = () if outcome.endpoint == CLASSES else outcome.names[:1]

    def is_a_gene(name: str, copy: int) -> bool:
        """The gene KRAS, whose values are many, is no copy of a label KRAS, nor the gene PGR of a measured pgr."""
        table, column = column_among(tables, name, "--label")
        if name not in numeric:
            return len({"", *value_keys(data, copy)}) > max(len({"", *value_keys(table, column)}), len(data) / 4)
        is_named_so = samples.transposed or data.header[copy].isupper()
        return is_named_so and not in_same_order(data.numbers_in(copy), table.numbers_in(column))

    data = data.without([copy for name, copy in copies.items() if copy is not None and not is_a_gene(name, copy)])
    set_aside = [*samples.set_aside, *roles, *(tables[0].header if len(tables) > 1 else [])]
    return replace(samples, table=data, set_aside=[name for name in set_aside if data.find(name) is None])


def _described(sheet: Table | None, data: Table, used: set[str]) -> dict[str, list[str]]:
    """What else is known of the samples, and may go with the label: the sheet, and the data's text and outcomes."""
    has_text = data.has_text
    others = [column for column, name in enumerate(data.header) if has_text[column] or names_outcome_or_design(name)]
    table = data.columns(others) if sheet is None else sheet.joined(data.columns(others))
    taken, found = set(map(squeeze, used)), {}
    for column, name in enumerate(table.header):
        if name and squeeze(name) not in taken and not names_personal_data(name):
            keys = value_keys(table, column)
            if len(set(keys)) <= len(keys) / 2 or names_handling(name) or _is_measured(table, column):  # no ids
                found[name] = keys
    return found


def _is_measured(table: Table, column: int) -> bool:
    """Numbers with fractions or repeats, such as an age or a purity."""
    numbers = table.numbers_in(column)
    numbers = numbers[np.isfinite(numbers)]
    is_numeric = not table.has_text[column] and not names_an_id(table.header[column])
    return is_numeric and bool((numbers % 1).any() or len(np.unique(numbers)) < len(numbers))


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
