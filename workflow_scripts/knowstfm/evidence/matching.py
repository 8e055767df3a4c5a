"""Finding an earlier study's genes among a cohort's columns."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd

from knowstfm.data.genes import GeneNames, bare_names, cached_hgnc, date_genes, gene_names, name_key
from knowstfm.data.species import are_running_numbers, look_like_rodent_genes
from knowstfm.evidence.result import Result

_SEVERAL_GENES = re.compile(r"\s*(?:///|;)\s*")
_ID = re.compile(r"ENSG\d{11}(\.\d+)?|\d+|HGNC:\d+")
_RENAMED_FOR_SPREADSHEETS = re.compile(r"^(?:(SEPT)|MARCH)(?=\d+$)")
_DAY_ZERO, _SERIAL_DATES = date(1899, 12, 30), range(36_000, 50_000)  # as Excel counts the days of 1998 to 2036
_CLEARLY_MORE = 1.5  # a less likely column of names must match this many times more genes
_NAMES_LOOKED_AT = 200
_REMEMBERED_COHORTS = 4  # cross-validation asks about the same columns in every fold


@dataclass(frozen=True)
class Match:
    """A result on the columns that it names, in the order in which it names them."""

    positions: np.ndarray  # (genes,) among the cohort's columns
    effects: np.ndarray  # (genes, titles)
    name_column: str
    given: int  # different names in that column


class ColumnFinder:
    """A cohort's columns, by every name that they may go under.

    With `hgnc=None`, HGNC's table is used if it has been downloaded, and is downloaded only to read ids.
    """

    def __init__(self, columns: Sequence[str], hgnc: GeneNames | str | None) -> None:
        self.columns, self.hgnc = tuple(columns), hgnc
        self._exact = {name: place for place, name in enumerate(self.columns)}

    def match(self, result: Result) -> Match:
        best = None
        for title, names in result.names.items():
            found = self._match(str(title), names.tolist(), result.effects, title not in result.row_numbers)
            if best is None or len(found.positions) > _CLEARLY_MORE * len(best.positions):
                best = found
            if _CLEARLY_MORE * len(best.positions) >= min(len(names), len(self.columns)):
                break
        assert best is not None
        return best

    def _match(self, title: str, names: list[str], effects: np.ndarray, may_be_ids: bool) -> Match:
        rows, places = np.arange(len(names)), np.array([self._exact.get(name, -1) for name in names], int)
        if may_be_ids and (places < 0).any():
            find = self._finder(names)
            pairs = [
                (row, places[row] if places[row] >= 0 else find(name)) for row, name in enumerate(bare_names(names))
            ]
            # A probe of several genes speaks for those of them that have no probe of their own.
            own = {place for _, place in pairs}
            shared = [(row, _SEVERAL_GENES.split(names[row])) for row, place in pairs if place < 0]
            others = [(row, find(part)) for row, parts in shared if len(parts) > 1 for part in parts]
            rows, places = np.array(sorted(pairs + [pair for pair in others if pair[1] not in own])).T
        rows, places = rows[places >= 0], places[places >= 0]
        # Of several probes of a gene, one that does not respond counts for little, and opposite ones cancel.
        weights = np.abs(effects[rows])
        sums, totals = (
            pd.DataFrame(each).groupby(places, sort=False).sum() for each in (effects[rows] * weights, weights)
        )
        merged = (sums / totals).fillna(0)
        return Match(merged.index.to_numpy(), merged.to_numpy(), title, len(set(names) - {""}))

    def _finder(self, names: list[str]) -> Callable[[str], int]:
        are_ids = _are_ids(names)
        genes = self._genes(needs_table=are_ids != _are_ids(self.columns))
        theirs = GeneNames() if look_like_rodent_genes(names) else genes  # the mouse's Hc is a human alias of CLTC
        is_human = genes.table and not look_like_rodent_genes(self.columns) and not are_running_numbers(self.columns)
        bare, spelt = _spellings(self.columns)
        approved = _unique([_spelling(genes.resolve(name) or name) for name in bare]) if is_human else {}

        def find(name: str) -> int:
            if not are_ids and name.isascii() and name.isdigit() and int(name) in _SERIAL_DATES:
                name = str(_DAY_ZERO + timedelta(int(name)))
            if not name or (spelling := _spelling(name)) in spelt:
                return spelt[spelling] if name else -1
            symbol = _spelling(theirs.resolve(name) or theirs.resolve(name.replace(".", "-")) or name)
            return spelt.get(symbol, approved.get(symbol, -1))

        return find

    def _genes(self, needs_table: bool) -> GeneNames:
        if isinstance(self.hgnc, GeneNames):
            return self.hgnc
        if self.hgnc is None and cached_hgnc().exists():
            return gene_names(str(cached_hgnc()))
        return gene_names(self.hgnc) if self.hgnc is not None or needs_table else GeneNames()


@lru_cache(_REMEMBERED_COHORTS)
def _spellings(columns: tuple[str, ...]) -> tuple[list[str], dict[str, int]]:
    """The columns' bare names, and their positions by spelling."""
    bare = bare_names(list(columns))
    return bare, _unique([_spelling(name) for name in bare])


def _spelling(name: str) -> str:
    """The same for HLA-A and R's HLA.A, for the mouse's Cd8a and CD8A, and for SEPT2, 2-Sep and SEPTIN2."""
    key = name_key(name).lstrip("'")
    if key.isalnum() and not key.startswith(("SEPT", "MARCH")):
        return key
    if len(dated := date_genes(key)) == 1:
        return dated[0]
    key = _RENAMED_FOR_SPREADSHEETS.sub(lambda old: "SEPTIN" if old[1] else "MARCHF", key)
    return re.sub(r"[\s_.\-–]+", "-", key)


def _unique(keys: Sequence[str]) -> dict[str, int]:
    uses = Counter(keys)
    return {key: place for place, key in enumerate(keys) if uses[key] == 1}


def _are_ids(names: Sequence[str]) -> bool:
    some = list(filter(None, names[:: max(1, len(names) // _NAMES_LOOKED_AT)]))
    return sum(bool(_ID.fullmatch(name)) for name in some) > len(some) / 2 and not are_running_numbers(names)
