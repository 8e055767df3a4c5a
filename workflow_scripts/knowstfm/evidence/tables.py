"""What a table of an earlier study says: its genes, their effects, and the classes that those are about."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from knowstfm.data.names import squeeze
from knowstfm.data.species import are_running_numbers
from knowstfm.evidence.cells import Column, Table
from knowstfm.evidence.directions import sense_of
from knowstfm.evidence.effects import Effect, chosen_effect, find_effects
from knowstfm.evidence.result import (
    CLASS_EFFECT,
    ENDPOINT_EFFECT,
    FINGERPRINT,
    FINGERPRINT_PREFIX,
    FORMAT_VERSION,
    LIST,
    Result,
)
from knowstfm.evidence.titles import GENE_KINDS, Kind, option
from knowstfm.evidence.worded import MAX_GROUPS, holds_directions, read_lists, with_directions
from knowstfm.io.messages import listed
from knowstfm.io.storage import check_version

# The columns of DESeq2's results, which Galaxy writes without their titles.
_DESEQ2_TITLES = ("", "baseMean", "log2FoldChange", "lfcSE", "stat", "pvalue", "padj")


def read_table(source: str, table: Table, name: str, effect: str | None, gene_column: str | None) -> list[Result]:
    """A result for each comparison. `name` is that of the table's worksheet, if it has one."""
    table = _titled(_stacked(table))
    columns = table.columns
    said = next(filter(holds_directions, columns), None)
    genes = [_named(columns, gene_column, "gene_column")] if gene_column else _gene_columns(columns, said)
    if not genes:
        return []
    numeric = [c for c in columns if c.is_numeric and c.kind is not Kind.LOCATION]
    numeric = [c for c in numeric if not _among(c, genes) and not _counts_rows(c)]
    numeric = [c for c in numeric if c.kind not in (Kind.IGNORED, Kind.GROUP, *GENE_KINDS) or (c.values < 0).any()]
    start = Result(
        source,
        pd.DataFrame({c.title or f"column {place}": c.text for place, c in enumerate(genes, 1)}),
        np.ones((len(genes[0].values), 1)),
        (name,),
        LIST,
        captions=(name, *table.captions),
        rises_with_outcome=any(c.kind is Kind.HAZARD or c.title.startswith(ENDPOINT_EFFECT) for c in numeric),
        fingerprints=_fingerprints(source, columns),
    )
    # Beside other names, or where they count the rows, numbers are Entrez ids only if their title says so.
    doubtful = (c.is_numeric and c.kind not in (Kind.GENE_ID, Kind.SYMBOL) and not gene_column for c in genes)
    is_alone = len(genes) == 1 and not _counts_rows(genes[0])
    start = replace(start, row_numbers=() if is_alone else tuple(start.names.columns[list(doubtful)]))

    ours = [c for c in numeric if c.title.startswith((CLASS_EFFECT, ENDPOINT_EFFECT))]
    if ours and effect is not None:
        return [_by_title(start, [_named(numeric, effect, "effect")])]
    if effect is not None:
        effects = [chosen_effect(_named([c for c in columns if c.is_numeric], effect, "effect"), numeric)]
    elif ours:
        return [_by_title(start, ours)]
    elif any(c.title == "effect_size" for c in numeric) and any(c.title == "stability" for c in numeric):
        effects = [chosen_effect(_named(numeric, "effect_size", "effect"), [])]  # genes.tsv of version 0.1
    else:
        effects = find_effects(numeric)
    unread = [c for c in columns if not c.is_numeric and c.kind in (Kind.LOG_FOLD, Kind.FOLD, Kind.STATISTIC)]
    if unread and not effects and not said:
        raise ValueError(f"{unread[0].title!r} holds {listed(unread[0].text[:3])}, where numbers belong.")
    if not effects and len(numeric) > 1 and not said:
        return [_by_title(start, numeric)]
    if not effects and len(numeric) == 1:
        has_signs = bool((numeric[0].values < 0).any())
        if numeric[0].kind is None and _may_be_p_values(numeric[0].values):
            raise ValueError(
                f"The numbers in {numeric[0].label} look like p-values, of which the smallest are the best. Title them "
                "'p' if they are, or else 'effect'."
            )
        start = replace(start, is_list=not has_signs)
        effects = [Effect(numeric[0], numeric[0].values, numeric[0].label, has_signs)]
    if not effects:
        return read_lists(replace(start, signed=False, is_list=True), table, genes, said, name)
    results = [_with_effect(start, each, is_alone=len(effects) == 1) for each in effects]
    return results if len(results) > 1 else with_directions(results[0], table, said, name)


def _with_effect(start: Result, effect: Effect, is_alone: bool) -> Result:
    title = f"{effect.column.above} {effect.column.title}".strip()
    values = np.nan_to_num(effect.values, posinf=0, neginf=0)[:, None]
    result = replace(start, effects=values, titles=(title,), reading=effect.reading, signed=effect.signed)
    return result if is_alone else replace(result, source=f"{start.source}, {title}", captions=())


def _by_title(start: Result, columns: Sequence[Column]) -> Result:
    """A column of effects for each class."""
    if len(columns) > MAX_GROUPS:
        raise ValueError(
            f"It has {len(columns):,} columns of numbers and no statistic, as a matrix of samples would. Give the "
            f"result of a comparison, or name the column of effects with {option('effect')}."
        )
    if not any(column.title for column in columns):
        raise ValueError(f"Its {len(columns)} columns of numbers have no titles. Add a line of titles, such as logFC.")
    effects = np.nan_to_num(np.column_stack([column.values for column in columns]), posinf=0, neginf=0)
    titles = tuple(column.title.removeprefix(CLASS_EFFECT) for column in columns)
    return replace(start, effects=effects, titles=titles, reading=listed(c.title for c in columns), captions=())


def _gene_columns(columns: Sequence[Column], said: Column | None) -> list[Column]:
    """Every column that may name the genes, the likeliest first. The cohort's own names will decide."""

    def may_name(place: int, column: Column) -> bool:
        if column.is_numeric:
            return column.holds_counts and (column.kind in GENE_KINDS or (place == 0 and column.kind is None))
        is_varied = len(set(column.text)) > len(column.text) / MAX_GROUPS
        return column is not said and (column.kind in GENE_KINDS or (column.kind is None and is_varied))

    def doubt(column: Column) -> tuple[bool, int]:
        return column.is_numeric, GENE_KINDS.index(column.kind) if column.kind in GENE_KINDS else len(GENE_KINDS)

    return sorted((column for place, column in enumerate(columns) if may_name(place, column)), key=doubt)


def _stacked(table: Table) -> Table:
    """A table that is printed in blocks side by side, with its blocks below one another."""
    titles = [column.title for column in table.columns]
    width = titles.index(titles[0], 1) if titles and titles[0] and titles.count(titles[0]) > 1 else len(titles)
    kinds = [(column.title, column.is_numeric) for column in table.columns]
    if width == len(titles) or kinds != kinds[:width] * (len(kinds) // width):
        return table
    firsts = table.columns[::width]
    columns = [Column(titles[i], np.concatenate([c.values for c in table.columns[i::width]])) for i in range(width)]
    above = np.repeat(np.array([column.above for column in firsts], object), len(firsts[0].values))
    if len(set(above)) > 1 and not all(sense_of(column.above)[0] for column in firsts):
        return Table([*columns, Column("comparison", above)])
    return Table(columns, table.captions, above)


def _titled(table: Table) -> Table:
    columns = table.columns
    if (
        len(columns) != len(_DESEQ2_TITLES)
        or any(c.title for c in columns)
        or not all(c.is_numeric for c in columns[1:])
    ):
        return table
    _, _, fold, error, statistic, *_ = (column.values for column in columns)
    if not np.isclose(fold, error * statistic, rtol=0.05).mean() > 0.5 * np.isfinite(statistic).mean():
        return table
    return replace(table, columns=[replace(c, title=title) for c, title in zip(columns, _DESEQ2_TITLES, strict=True)])


def _may_be_p_values(values: np.ndarray) -> bool:
    """Shares of importance are as small, but add up to 1."""
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values) or values.min() < 0 or values.max() > 1 or np.isclose(values.sum(), 1, atol=0.01):
        return False
    return bool(np.median(values) < 0.01 or values.min() < 1e-8)


def _fingerprints(source: str, columns: Sequence[Column]) -> frozenset[str]:
    cells = {cell for column in columns if column.title == FINGERPRINT for cell in column.text}
    found = frozenset(cell for cell in cells if cell.startswith(FINGERPRINT_PREFIX))
    for version in {cell.split("-")[1] for cell in found}:
        check_version(source, int(version) if version.isdigit() else version, FORMAT_VERSION)
    return found


def _named(columns: Sequence[Column], title: str, keyword: str) -> Column:
    for form in (str, squeeze):
        for column in columns:
            if form(column.title) == form(title):
                return column
    offered = listed(filter(None, (column.title for column in columns)), 30) or "none"
    raise LookupError(f"{option(keyword)} names {title!r}, but the columns to choose from are {offered}.")


def _counts_rows(column: Column) -> bool:
    """Such as R's row names, which stay when its table is sorted."""
    if not column.holds_counts:
        return False
    return are_running_numbers(column.text) or np.array_equal(column.values, np.arange(len(column.values)))


def _among(column: Column, columns: Sequence[Column]) -> bool:
    return any(column is each for each in columns)
