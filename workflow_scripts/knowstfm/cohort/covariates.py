"""Columns of the sheet that are features beside the data, such as age and stage."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from knowstfm.cohort.cells import without_unknowns
from knowstfm.cohort.copies import outcome_copied
from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.outcome import SURVIVAL, Outcome
from knowstfm.cohort.samples import Samples
from knowstfm.cohort.table import Table, column_among
from knowstfm.data.names import squeeze
from knowstfm.features.encoding import identifies_people

FROM_SHEET = " (sheet)"  # sets a sheet's PGR status apart from the gene PGR


def with_named_columns(
    samples: Samples, sheet: Table | None, names: Sequence[str], flag: str
) -> tuple[Samples, list[str]]:
    """The samples with each of these columns, from the sheet if it has them; and the title that each then has."""
    table, titles = samples.table, list[str]()
    for name in dict.fromkeys(map(squeeze, names)):
        typed = next(each for each in names if squeeze(each) == name)
        source, column = column_among([table] if sheet is None else [sheet, table], typed, flag)
        taken, twin = source.columns([column]), table.find(source.header[column])
        order = list(range(len(table.header)))
        if twin is not None and _agree(taken, table.columns([twin])):
            table, order = table.without([twin]), [*order[:twin], order[-1], *order[twin:-1]]
        else:
            order.append(len(order))
        title = taken.header[0] + (FROM_SHEET if taken.header[0] in table.header else "")
        table = table.joined(replace(without_unknowns(taken), header=[title])).columns(order)
        titles.append(title)
    return replace(samples, table=table), titles


def with_known_columns(samples: Samples, sheet: Table | None, wanted: Sequence[str], genes: Collection[str]) -> Samples:
    """The same for a fitted model's columns, of which some may be absent. The data's own columns come first."""
    table = samples.table
    for title in wanted:
        name = title.removesuffix(FROM_SHEET)
        own = table.find(title)
        if own is not None and table.header[own] not in genes:
            continue
        if sheet is not None and (column := sheet.find(name)) is not None:
            table = table.joined(replace(without_unknowns(sheet.columns([column])), header=[title]))
    return replace(samples, table=table)


def require_fair_covariates(covariates: pd.DataFrame, outcome: Outcome) -> None:
    for name, column in covariates.items():
        levels = column.nunique()
        if levels < 2:
            raise ValueError(f"--covariates {name!r} is empty, or the same for every sample. Leave it out.")
        if how := outcome_copied(column, outcome):
            raise ValueError(
                f"The covariate {name!r} {how}, so it seems to be the outcome under another name, and a model would "
                "only read the answer from it. Leave it out. If it really is known beforehand, name it with --keep."
            )
        if column.dtype == object and identifies_people(str(name), levels, column.count()):
            raise ValueError(
                f"--covariates {name!r} has {levels:,} different values in {column.count():,} samples, so it is an "
                "id, a date or free text. Merge its rare values, or leave it out."
            )


def other_follow_up(unasked: pd.DataFrame, outcome: Outcome, notes: list[str]) -> list[str]:
    """The columns of a clinical table that restate a survival time or its event, and that nobody asked to keep."""
    if outcome.endpoint != SURVIVAL:
        return []
    found = {str(name): how for name, column in unasked.items() if (how := outcome_copied(column, outcome))}
    notes += [f"{name!r} {how}, so it is no feature (--keep)." for name, how in found.items()]
    return list(found)


def _agree(first: Table, second: Table) -> bool:
    """Whether two columns are one, though either may have gaps."""
    pairs = zip(value_keys(first, 0), value_keys(second, 0), strict=True)
    return all(one == other for one, other in pairs if one and other)
