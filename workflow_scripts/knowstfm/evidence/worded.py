"""What the words beside or above a table's genes say: up or down, and in which class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from knowstfm.data.names import squeeze
from knowstfm.evidence.cells import Column, Table
from knowstfm.evidence.directions import sense_of
from knowstfm.evidence.result import LIST, Result, gene_list
from knowstfm.evidence.titles import GENE_KINDS, Kind
from knowstfm.io.messages import listed

MAX_GROUPS = 50  # classes or clusters in one table
_MOST_UNCLEAR = 0.1  # of the cells in a column of directions
_OPPOSITES = ({"high", "low"}, {"positive", "negative"}, {"pos", "neg"})
_NO_CHANGE = {"", "ns", "no", "none", "not", "notsig", "nochange", "unchanged", "stable", "notsignificant"}


def read_lists(start: Result, table: Table, genes: Sequence[Column], said: Column | None, name: str) -> list[Result]:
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
    return with_directions(start, table, said, name)


def with_directions(result: Result, table: Table, said: Column | None, name: str) -> list[Result]:
    """`said` is the table's column of directions, if it has one, and `name` that of its worksheet."""
    values = result.effects[:, 0]
    has_effects = result.reading != LIST
    if (group := _group_column(result, table)) is not None and said is None:
        levels = list(dict.fromkeys(filter(None, group.text)))
        effects = (np.abs(values) if group.kind is Kind.HIGHER_IN else values)[:, None] * _members(group.text, levels)
        result = replace(result, reading=f"{result.reading}, by {group.label}", captions=())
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
    origin = said.label if said is not None else listed(meanings)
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
        is_list = result.reading == LIST
        repeats = result.names.iloc[:, 0].duplicated().mean() > 0.2
        if column.kind is Kind.GROUP and (repeats or result.effects.min() >= 0 or "scores" in result.reading):
            return column
        if is_list and column.kind is None and len(table.columns) == 2 and 1 < levels <= len(column.text) / 2:
            return column
    return None


def holds_directions(column: Column) -> bool:
    if column.is_numeric or len(levels := set(column.text)) > MAX_GROUPS:
        return False
    told = {level for level in levels if sense_of(level)[0]}
    unknown = sorted(level for level in levels - told if squeeze(level) not in _NO_CHANGE)
    is_clear = np.isin(column.text, unknown).mean() <= _MOST_UNCLEAR
    if told and not is_clear and column.kind is Kind.DIRECTION:
        raise ValueError(f"{column.title!r} holds {listed(unknown)} beside {listed(sorted(told))}. Write up or down.")
    return bool(told and is_clear) and column.kind not in GENE_KINDS
