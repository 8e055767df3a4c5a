"""Joining the samples of the data to the rows of a sample sheet, by id and never by position."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.table import Table
from knowstfm.data.limits import MAX_SAMPLES
from knowstfm.data.names import fold, names_an_id, squeeze
from knowstfm.io.messages import listed

_TCGA_SAMPLE = re.compile(r"^(tcga_\w\w_\w{4}_\d\d)(?=[a-z])")  # before the vial's letter
_TCGA_NORMAL = re.compile(r"tcga_\w\w_\w{4}_1\d")
_REPEAT = re.compile(r"(rep(licate)?|run|lane|l|r)\d+")


@dataclass(frozen=True)
class Join:
    sheet_column: int
    data_column: int | None  # None: the ids are the data's header


@lru_cache(maxsize=2**18)
def id_key(name: str) -> str:
    """An id without what tools do to it: a path and extension, R's leading X and dots, Excel's loss of zeros."""
    key = re.sub(r"^(.*[/\\])?(.*?)\.(cel|bam|sam|fastq|txt)(\.gz)?$", r"\2", fold(name))
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"[\s_.\-]+", "_", re.sub(r"^x(?=\d)|(?<=\d)\.0$", "", key)))


def match_ids(ids: list[str], sheet_ids: list[str]) -> list[list[int]]:
    """For each id, its rows in the sheet. A loose match counts only where it cannot confuse two ids."""
    exact: dict[str, list[int]] = {}
    for row, name in enumerate(sheet_ids):
        exact.setdefault(name, []).append(row)
    exact.pop("", None)
    loose: dict[str, list[str]] = {}
    for name in exact.keys() - set(ids):
        loose.setdefault(id_key(name), []).append(name)
    keys = {name: id_key(name) for name in set(ids) - exact.keys()} if loose else {}
    uses = Counter(keys.values())
    spelt = {name: loose[key][0] for name, key in keys.items() if uses[key] == 1 == len(loose.get(key, []))}
    is_poor = len(spelt) + len(exact.keys() & set(ids)) < min(len(ids), len(exact)) / 2
    if is_poor and len(ids) <= MAX_SAMPLES:  # a longer list holds genes
        spelt |= _by_parts(sorted(keys.keys() - spelt.keys()), sorted(exact.keys() - {*ids, *spelt.values()}))
    return [exact.get(spelt.get(name, name), []) for name in ids]


def _by_parts(ids: list[str], sheet_ids: list[str]) -> dict[str, str]:
    """Pairs in which one id stands inside the other, as S1 does in `S1.sorted.bam` and in `LFQ intensity S1`."""
    if found := _containing(ids, sheet_ids):
        return found
    reverse = _containing(sheet_ids, ids)
    uses = Counter(reverse.values())
    return {name: longer for longer, name in reverse.items() if uses[name] == 1}


def _containing(long_ids: list[str], short_ids: list[str]) -> dict[str, str]:
    """For each long id, the short one whose parts it holds in a row, if no other is as long."""
    uses = Counter(map(_parts, short_ids))
    known = {_parts(name): name for name in short_ids if uses[_parts(name)] == 1}
    lengths = sorted({len(parts) for parts in known}, reverse=True)
    found = {}
    for name in long_ids:
        parts = _parts(name)
        runs = (
            {parts[start : start + size] for start in range(len(parts) - size + 1)} & known.keys() for size in lengths
        )
        if len(inside := next(filter(None, runs), set())) == 1:
            found[name] = known[inside.pop()]
    # A bare number stands inside many ids by chance, so it counts only if all have the same words around it.
    if any(map(str.isdigit, found.values())) and len({_rest(name, short) for name, short in found.items()}) > 1:
        return {name: short for name, short in found.items() if not short.isdigit() or len(short) > 3}
    return found


@lru_cache(maxsize=2**18)
def _parts(name: str) -> tuple[str, ...]:
    plain = _TCGA_SAMPLE.sub(r"\1_", re.sub(r"[\W_]+", "_", fold(name)))
    return tuple(part.lstrip("0") or "0" for part in re.sub(r"^x(?=\d)", "", plain).split("_") if part)


def _rest(name: str, inside: str) -> tuple[str, ...]:
    return tuple((Counter(_parts(name)) - Counter(_parts(inside))).elements())


def require_one_kind(ids: list[str], sheet_id: str) -> None:
    """Several samples may share a row of the sheet as its repeats, but not as two quantities or two tissues."""
    rests = [set(_rest(name, sheet_id)) for name in ids]
    differing = set.union(*rests) - set.intersection(*rests)
    if _parts(sheet_id)[:1] != ("tcga",) and not all(map(_REPEAT.fullmatch, differing)):
        raise ValueError(
            f"The sheet's {sheet_id!r} fits several samples: {listed(ids)}. Give each its own row in the sheet, or "
            "keep one of them."
        )


def is_tcga_normal(name: str) -> bool:
    return _TCGA_NORMAL.match(id_key(name)) is not None


def find_join(table: Table, sheet: Table, options: FeatureOptions) -> Join:
    """The column of the sheet, and the column or header of the data, that share the most ids."""
    sides: dict[int | None, list[str]] = {} if options.samples_in == "rows" else {None: table.header}
    if options.samples_in != "columns":
        sides |= {column: table.text(column) for column in id_columns(table, options.id)}
    columns = id_columns(sheet, None) if options.id is None else [sheet.require(options.id, "--id")]
    pairings = {}
    for column in columns:
        sheet_ids = sheet.text(column)
        for side, ids in sides.items():
            names = [sheet.header[column], *([] if side is None else [table.header[side]])]
            same_name = len(names) == 2 and squeeze(names[0]) == squeeze(names[1]) != ""
            # Two row counts always match, and joining them would be a join by position.
            counts_rows = any(map(is_row_count, names, (sheet_ids, ids), strict=False))
            if not counts_rows or same_name or options.id:
                rows = match_ids(ids, sheet_ids)
                whole = len(set(map(id_key, sheet_ids)).intersection(map(id_key, ids)))
                merit = len({found[0] for found in rows if found}), whole, same_name, "sample" in fold(names[0])
                pairings[Join(column, side)] = merit, rows
    best = max(pairings, key=lambda join: pairings[join][0], default=None)
    if best is None or pairings[best][0][0] < min(2, len(table), len(sheet)):
        raise ValueError(
            f"The data and the sample sheet share no ids. The data's header starts {listed(table.header[:4])} and its "
            f"first column {listed(table.text(0)[:3])}; the sheet's {sheet.title(columns[0])} starts "
            f"{listed(sheet.text(columns[0])[:3])}. Make the ids agree, or name their column with --id."
        )
    for join, (merit, rows) in pairings.items():
        if merit == pairings[best][0] and rows != pairings[best][1]:
            raise ValueError(
                f"The samples can be joined in two ways, by {sheet.title(best.sheet_column)} and by "
                f"{sheet.title(join.sheet_column)}. Settle it with --id or --samples-in."
            )
    return best


def id_columns(table: Table, given: str | None) -> list[int]:
    """The columns that may name the rows."""
    if given is not None and (column := table.find(given)) is not None:
        return [column]
    has_text = table.has_text
    candidates = [
        column for column, name in enumerate(table.header) if not column or has_text[column] or names_an_id(name)
    ]
    varied = (column for column in candidates[:200] if not column or len(set(table.text(column))) > len(table) / 4)
    return list(varied)[:20]


def is_row_count(name: str, values: list[str]) -> bool:
    unnamed = re.fullmatch(r"|unnamed:?\d+|index|row|no|#|x", squeeze(name))
    return bool(unnamed) and any(values == [str(row + start) for row in range(len(values))] for start in (0, 1))
