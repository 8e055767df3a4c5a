"""The samples that are in both the data and the sample sheet, each with its row of the sheet."""

from collections.abc import Sequence

from knowstfm.cohort.ids import find_join, is_tcga_normal, match_ids, require_one_kind
from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.samples import Samples, samples_in_columns, samples_in_rows
from knowstfm.cohort.table import Table
from knowstfm.data.limits import MAX_SAMPLES
from knowstfm.io.messages import listed


def join_sheet(
    table: Table, sheet: Table, layout: FeatureOptions, labels: Sequence[str], notes: list[str], keep_unlisted: bool
) -> tuple[Samples, Table, list[str]]:
    """The samples, the sheet with a row for each of them, and the sheet's id of each.

    With `keep_unlisted`, a sample that the sheet lacks stays, and gets an empty row.
    """
    join = find_join(table, sheet, layout)
    sheet_ids = sheet.text(join.sheet_column)
    if join.data_column is None:
        samples = samples_in_columns(table, layout, sheet_ids, notes)
    else:
        samples = samples_in_rows(table, join.data_column, layout, notes)
    ids, found = samples.ids, match_ids(samples.ids, sheet_ids)
    notes.append(f"Samples are joined to the sheet by {sheet.title(join.sheet_column)} (--id).")
    for column in (column for column in map(sheet.find, labels) if column is not None):
        keys = value_keys(sheet, column)
        if torn := [sheet_ids[rows[0]] for rows in found if len({keys[row] for row in rows}) > 1]:
            raise ValueError(
                f"The sheet lists {listed(torn)} more than once, with different labels. Keep one row each."
            )
    if keep_unlisted:
        unlisted = [name for name, rows in zip(ids, found, strict=True) if not rows]
        new_rows = iter(range(len(sheet), len(sheet) + len(unlisted)))
        found, sheet_ids = [rows or [next(new_rows)] for rows in found], sheet_ids + unlisted
        sheet = sheet.padded(len(unlisted))
    joined = {row for rows in found for row in rows}
    name_left_out([name for name, rows in zip(ids, found, strict=True) if not rows], "not in the sheet", notes)
    name_left_out([name for row, name in enumerate(sheet_ids) if name and row not in joined], "not in the data", notes)
    rows = {position: each[0] for position, each in enumerate(found) if each}

    # A patient's row describes the tumour, and TCGA files the normal tissue under the same patient.
    normals = [at for at, row in rows.items() if is_tcga_normal(ids[at]) and not is_tcga_normal(sheet_ids[row])]
    if len(normals) < len(rows):
        name_left_out([ids[position] for position in normals], "as normal tissue of a patient in the sheet", notes)
        rows = {position: row for position, row in rows.items() if position not in normals}
    sharing: dict[int, set[str]] = {}
    for position, row in rows.items():
        sharing.setdefault(row, set()).add(ids[position])
    for row, names in sharing.items():
        require_one_kind(sorted(names), sheet_ids[row])
    return samples.rows(list(rows)), sheet.rows(list(rows.values())), [sheet_ids[row] for row in rows.values()]


def name_left_out(ids: list[str], reason: str, notes: list[str]) -> None:
    if ids:
        notes.append(f"Left out, {reason}: {listed(ids, MAX_SAMPLES)}.")
