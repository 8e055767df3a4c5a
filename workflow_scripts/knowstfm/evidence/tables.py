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
    Result,
    gene_list,
)
from knowstfm.evidence.titles import GENE_KINDS, Kind, option
from knowstfm.io.messages import listed
from knowstfm.io.storage import check_version

MAX_GROUPS = 50  # classes or clusters in one table
_OPPOSITES = ({"high", "low"}, {"positive", "negative"}, {"pos", "neg"})
_NO_CHANGE = {"", "ns", "no", "none", "not", "notsig", "nochange", "unchanged", "stable", "notsignificant"}


def read_table(source: str, table: Table, name: str, effect: str | None, gene_column: str | None) -> list[Result]:
    """A result for each comparison. `name` is that of the table's worksheet, if it has one."""
    table = _stacked(table)
    columns = table.columns
    said = next(filter(_holds_directions, columns), None)
    genes = [_named(columns, gene_column, "gene_column")] if gene_column else _gene_columns(columns, said)
    if not genes:
        return []
    numeric = [c for c in columns if c.is_numeric and not _among(c, genes) and not _counts_rows(c)]
    numeric = [c for c in numeric if c.kind not in (Kind.IGNORED, Kind.GROUP, *GENE_KINDS) or (c.values < 0).any()]
    start = Result(
        source,
        pd.DataFrame({c.title or f"column {place}": c.text for place, c in enumerate(genes, 1)}),
        np.ones((len(genes[0].values), 1)),
        (name,),
        "a list",
        captions=(name, *table.captions),
        rises_with_outcome=any(c.kind is Kind.HAZARD or c.title.startswith(ENDPOINT_EFFECT) for c in numeric),
        fingerprints=_fingerprints(source, columns),
    )
    # Beside other names, or where they count the rows, numbers are Entrez ids only if their title says so.
    doubtful = (c.is_numeric and c.kind not in (Kind.GENE_ID, Kind.SYMBOL) and not gene_column for c in genes)
    is_alone = len(genes) == 1 and not _counts_rows(genes[0])
    start = replace(start, row_numbers=() if is_alone else tuple(start.names.columns[list(doubtful)]))

    ours = [c for c in numeric if c.title.startswith((CLASS_EFFECT, ENDPOINT_EFFECT))]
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
        start = replace(start, is_list=not has_signs)
        effects = [Effect(numeric[0], numeric[0].values, _title(numeric[0]), has_signs)]
    if not effects:
        return _lists(replace(start, signed=False, is_list=True), table, genes, said, name)
    results = [_with_effect(start, each, is_alone=len(effects) == 1) for each in effects]
    return results if len(results) > 1 else _with_directions(results[0], table, said, name)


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
    effects = np.nan_to_num(np.column_stack([column.values for column in columns]), posinf=0, neginf=0)
    titles = tuple(column.title.removeprefix(CLASS_EFFECT) for column in columns)
    return replace(start, effects=effects, titles=titles, reading=listed(c.title for c in columns), captions=())


def _lists(start: Result, table: Table, genes: Sequence[Column], said: Column | None, name: str) -> list[Result]:
    """A table without numbers: one list, lists side by side, or names that merely wrap around."""
    is_plain = said is None and _group_column(start, table) is None
    if is_plain and len(genes) > 1 and not any(column.kind for column in genes):
        text = [column for column in genes if not column.is_numeric] or genes
        if all(column.title for column in text):
            senses = [sense_of(column.title) for column in text]
            return [
                gene_list(f"{start.source}, {c.title}", list(filter(None, c.text)), rest if sense else c.title, sense)
                for c, (sense, rest) in zip(text, senses, strict=True)
            ]
        names = list(filter(None, np.column_stack([column.text for column in text]).ravel()))
        if not any(" " in each for each in names):
            return [gene_list(start.source, names, name)]
    first = start.names.iloc[:, 0]
    if is_plain and (signs := first.str[:1].map({"+": 1.0, "-": -1.0, "−": -1.0})).notna().all():  # +TP53, -MYC
        reading, names = "genes that go up or down", first.str[1:].str.strip().to_frame()
        return [replace(start, names=names, effects=signs.to_numpy()[:, None], signed=True, reading=reading)]
    return _with_directions(start, table, said, name)


def _with_directions(result: Result, table: Table, said: Column | None, name: str) -> list[Result]:
    """Apply what the words beside or above the genes say: up or down, and in which class."""
    values = result.effects[:, 0]
    has_effects = result.reading != "a list"
    if (group := _group_column(result, table)) is not None and said is None:
        levels = list(dict.fromkeys(filter(None, group.text)))
        effects = (np.abs(values) if group.kind is Kind.HIGHER_IN else values)[:, None] * _members(group.text, levels)
        result = replace(result, reading=f"{result.reading}, by {_title(group)}", captions=())
        if group.kind is Kind.COMPARISON:
            return [
                replace(result, source=f"{result.source}, {level}", effects=effects[:, [place]], titles=(level,))
                for place, level in enumerate(levels)
            ]
        signed = result.signed or group.kind is Kind.HIGHER_IN or {each.lower() for each in levels} in _OPPOSITES
        return [replace(result, effects=effects, titles=tuple(levels), signed=signed)]

    words = said.text if said is not None else np.full(len(values), name, object)
    if said is None and not sense_of(name)[0] and table.headings is not None:
        words = table.headings
    meanings = {each: sense_of(each) for each in set(words)}
    senses = np.array([meanings[each][0] for each in words])
    rests = np.array([meanings[each][1] for each in words], object)
    is_mixed = any((values[words == each] < 0).any() and (values[words == each] > 0).any() for each in meanings)
    adds_nothing = said is not None and (values < 0).any() and not rests.any()  # it may mark significant genes alone
    if not senses.any() or is_mixed or adds_nothing or (said is None and not senses.all()):
        return [result]
    levels = list(dict.fromkeys(rests[senses != 0]))
    origin = _title(said) if said is not None else listed(meanings)
    result = replace(
        result,
        effects=(senses * np.abs(values))[:, None] * _members(rests, levels),
        titles=tuple(levels) if any(levels) or not has_effects else result.titles,
        reading=f"{result.reading}, with the directions of {origin}",
        signed=True,
        half=int(senses[0]) if said is None and len(set(senses)) == 1 else 0,
    )
    return [result]


def _members(cells: np.ndarray, levels: Sequence[str]) -> np.ndarray:
    return cells[:, None] == np.array(levels, object)


def _group_column(result: Result, table: Table) -> Column | None:
    """The column that names the class or comparison which each row is about."""
    for column in table.columns:
        if column.is_numeric and column.kind is not Kind.GROUP:
            continue
        levels = len(set(column.text))
        if levels > MAX_GROUPS:
            continue
        if column.kind in (Kind.HIGHER_IN, Kind.COMPARISON) or column.title == "cluster":
            return column
        # "Class" may as well be that of the gene's product, and then signs must stay as they are.
        is_list = result.reading == "a list"
        repeats = result.names.iloc[:, 0].duplicated().mean() > 0.2
        if column.kind is Kind.GROUP and (repeats or result.effects.min() >= 0 or "scores" in result.reading):
            return column
        if is_list and column.kind is None and len(table.columns) == 2 and 1 < levels <= len(column.text) / 2:
            return column
    return None


def _holds_directions(column: Column) -> bool:
    if column.is_numeric or len(levels := set(column.text)) > MAX_GROUPS:
        return False
    told = {level for level in levels if sense_of(level)[0]}
    return bool(told) and all(squeeze(level) in _NO_CHANGE for level in levels - told) and column.kind not in GENE_KINDS


def _gene_columns(columns: Sequence[Column], said: Column | None) -> list[Column]:
    """Every column that may name the genes, the likeliest first. The cohort's own names will decide."""

    def may_name(place: int, column: Column) -> bool:
        if column.is_numeric:
            is_whole = not np.nan_to_num(column.values % 1).any() and np.nanmin(column.values, initial=0) >= 0
            return is_whole and (column.kind in GENE_KINDS or (place == 0 and column.kind is None))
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
    if not column.is_numeric or np.nan_to_num(column.values % 1).any() or (column.values < 0).any():
        return False
    return are_running_numbers(column.text) or np.array_equal(column.values, np.arange(len(column.values)))


def _among(column: Column, columns: Sequence[Column]) -> bool:
    return any(column is each for each in columns)


def _title(column: Column) -> str:
    return repr(column.title) if column.title else "the column beside the names"
