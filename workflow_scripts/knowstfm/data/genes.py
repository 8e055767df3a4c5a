"""Turning probes, ids, old symbols and spreadsheet dates into approved HGNC symbols."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from knowstfm.data.download import cached_download
from knowstfm.data.locations import HGNC_URL, cache_dir
from knowstfm.data.retries import Retries, ServiceError
from knowstfm.io.inputs import input_file, reading
from knowstfm.io.missing import is_missing

# A name means what the first of these HGNC columns to hold it says: an alias never overrides an approved symbol.
_PRECEDENCE = ("symbol", "hgnc_id", "entrez_id", "ensembl_gene_id", "prev_symbol", "alias_symbol")

# (month, day): the genes whose former symbols (SEPT2, MARCH1, MARC1, DEC1, SEP15) a spreadsheet reads as that date.
_DATE_GENES: dict[tuple[int, int], tuple[str, ...]] = {
    **{(9, day): (f"SEPTIN{day}",) for day in (*range(1, 13), 14)},
    **{(3, day): (f"MARCHF{day}",) for day in range(3, 12)},
    (3, 1): ("MARCHF1", "MTARC1"),
    (3, 2): ("MARCHF2", "MTARC2"),
    (9, 13): ("SEPTIN7P2",),
    (9, 15): ("SELENOF",),
    (12, 1): ("DELEC1",),
}
_MONTHS = {"MAR": 3, "SEP": 9, "SEPT": 9, "DEC": 12}
_DAY_MONTH = re.compile(r"(?P<day>\d\d?)[-./ ]+(?P<month>[A-Z]+)(?:[-./ ]\d{2,4})?")
_MONTH_DAY = re.compile(r"(?P<month>[A-Z]+)[-./ ]+(?P<day>\d\d?)")
_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[ T]00:00:00)?")
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{11})\.\d+")
_WITH_ENTREZ_ID = re.compile(r"([^|]+)\|(\d+)|(\S+) \((\d+)\)")  # TCGA's TP53|7157 and DepMap's TP53 (7157)
_HGNC_FILE = "hgnc_complete_set.txt"
ONE_QUICK_TRY = Retries(attempts=1, timeout=10)


def name_key(name: Hashable) -> str:
    """What two spellings of one name share: no case, outer spaces or Ensembl version."""
    key = str(name).strip().upper()
    return match[1] if key.startswith("ENS") and (match := _VERSIONED.fullmatch(key)) else key


def bare_names(names: list[str]) -> list[str]:
    """Names without what was appended to them: an Ensembl version, an Entrez id, or the `.1` that R gives a repeat."""
    present = set(names)

    def bare(name: str) -> str:
        if match := _WITH_ENTREZ_ID.fullmatch(name):
            return match[2] if match[1] == "?" else match[1] or match[3]
        if name.startswith("ENS"):
            return match[1] if (match := _VERSIONED.fullmatch(name)) else name
        stem, _, repeat = name.rpartition(".")
        return stem if repeat.isdigit() and stem and {stem, f"{stem}.1"} <= present else name

    return [bare(name) for name in names]


def date_genes(key: str) -> tuple[str, ...]:
    """The genes that a spreadsheet may have turned into this date (2-SEP, SEP-02, 2021-09-02); usually none."""
    if match := _DAY_MONTH.fullmatch(key) or _MONTH_DAY.fullmatch(key):
        return _DATE_GENES.get((_MONTHS.get(match["month"], 0), int(match["day"])), ())
    if match := _ISO_DATE.fullmatch(key):
        year, month, day = map(int, match.groups())
        # Some locales read SEPT2 as September 2002.
        as_year = _DATE_GENES.get((month, year - 2000), ()) if day == 1 else ()
        return tuple(dict.fromkeys(_DATE_GENES.get((month, day), ()) + as_year))
    return ()


@dataclass(frozen=True)
class GeneNames:
    """Resolves names to approved symbols. Without a table it only undoes spreadsheet dates."""

    table: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)  # name_key -> approved symbols

    def candidates(self, name: Hashable) -> tuple[str, ...]:
        """Every gene that the name may mean: none if it is unknown, several if it is ambiguous."""
        key = name_key(name)
        return self.table.get(key) or date_genes(key)

    def resolve(self, name: Hashable) -> str | None:
        """The approved symbol, or None for an unknown or ambiguous name."""
        found = self.candidates(name)
        return found[0] if len(found) == 1 else None


def read_hgnc(path: str | PathLike[str]) -> GeneNames:
    """Read HGNC's complete set, or any tab-separated selection of its columns.

    Examples
    --------
    >>> from tempfile import NamedTemporaryFile
    >>> with NamedTemporaryFile("w") as file:
    ...     print("symbol\\talias_symbol\\nERBB2\\tHER2|NEU", file=file, flush=True)
    ...     read_hgnc(file.name).resolve("her2")
    'ERBB2'
    """
    with reading(path), input_file(path).open_text() as text:
        wanted = {*_PRECEDENCE, "status"}
        rows = pd.read_csv(text, sep="\t", dtype=str, keep_default_na=False, usecols=wanted.__contains__)
    if "symbol" not in rows:
        raise ValueError(f"{path} has no tab-separated 'symbol' column. Give HGNC's complete set: {HGNC_URL}")
    if "status" in rows:
        rows = rows[rows["status"] == "Approved"]
    table: dict[str, tuple[str, ...]] = {}
    for column in filter(rows.columns.__contains__, reversed(_PRECEDENCE)):
        meanings = defaultdict(list)
        for symbol, names in zip(rows["symbol"], rows[column], strict=True):
            for key in sorted({name.strip().upper() for name in names.split("|")} - {""}):  # an index stores this order
                meanings[key].append(symbol)
        table.update((key, tuple(symbols)) for key, symbols in meanings.items())
    return GeneNames(table)


def load_hgnc(retries: Retries | None = None) -> GeneNames:
    """HGNC's current names, downloaded to the cache on first use.

    Examples
    --------
    >>> load_hgnc().resolve("HER2")  # doctest: +SKIP
    'ERBB2'
    """
    return read_hgnc(cached_download(HGNC_URL, _HGNC_FILE, retries=retries))


@lru_cache(maxsize=2)
def gene_names(hgnc: str | None) -> GeneNames:
    """The resolver that --hgnc asks for. If the download is out of reach it is empty, and names stay as they are."""
    if hgnc is not None:
        return GeneNames() if hgnc == "none" else read_hgnc(hgnc)
    try:
        return load_hgnc(ONE_QUICK_TRY)
    except ServiceError, OSError:
        return GeneNames()


def cached_hgnc() -> Path:
    """Where `load_hgnc` keeps the table."""
    return cache_dir() / _HGNC_FILE


@dataclass(frozen=True)
class GeneReport:
    """What `merge_genes` did to the columns."""

    renamed: dict[str, str]  # given name -> approved symbol
    merged: dict[str, list[str]]  # gene -> the given names that were averaged
    ambiguous: dict[str, tuple[str, ...]]  # given name -> the genes that it may mean
    unknown: list[str]  # kept under the given name
    dropped: list[str]


def merge_genes(
    table: pd.DataFrame, genes: GeneNames, probes: Mapping[str, str] | None = None, spell: Callable[[str], str] = str
) -> tuple[pd.DataFrame, GeneReport]:
    """Name the columns of a samples x genes table by approved symbol, and average those of one gene.

    The mean is taken within each sample, so neither labels nor other samples affect it. An ambiguous name is never
    guessed: it stays as given, or is dropped if it occurs twice, since its columns are then different genes.
    Probes of no gene or of several ("A /// B") are dropped. `spell` gives a human symbol another species' case.

    Examples
    --------
    >>> table = pd.DataFrame({"2-Sep": [1.0], "SEPTIN2": [3.0]})
    >>> merged, report = merge_genes(table, GeneNames())
    >>> merged.to_dict("list"), report.renamed
    ({'SEPTIN2': [2.0]}, {'2-Sep': 'SEPTIN2'})
    """
    merger, report = plan_merging(table.columns, genes, probes, spell)
    return pd.DataFrame(merger(table.to_numpy(dtype=float, na_value=np.nan)), table.index, merger.symbols), report


@dataclass(frozen=True)
class GeneMerger:
    """`merge_genes` for any rows (samples, given columns) of one table."""

    symbols: list[str]
    members: sparse.csr_array  # (symbols, given columns)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        means = rows.take(self.members.indices[self.members.indptr[:-1]], axis=1)
        if (repeated := np.diff(self.members.indptr) > 1).any():
            members, seen = self.members[repeated], ~np.isnan(rows.T)
            with np.errstate(invalid="ignore"):  # a gene with no value in a sample stays missing there
                means[:, repeated] = ((members @ np.where(seen, rows.T, 0)) / (members @ seen)).T
        return means


def plan_merging(
    columns: Iterable[object], genes: GeneNames, probes: Mapping[str, str] | None, spell: Callable[[str], str]
) -> tuple[GeneMerger, GeneReport]:
    given = [str(name).strip() for name in columns]
    names = given if probes is None else [probes.get(name, "") for name in given]
    counts = Counter(map(name_key, names))
    sources: dict[str, list[int]] = defaultdict(list)
    report = GeneReport({}, {}, {}, [], [])
    for position, (original, name) in enumerate(zip(given, names, strict=True)):
        several = "///" in name
        found = tuple(part.strip() for part in name.split("///")) if several else genes.candidates(name)
        if len(found) > 1:
            report.ambiguous[original] = found
        if is_missing(name) or several or (len(found) > 1 and probes is None and counts[name_key(name)] > 1):
            report.dropped.append(original)
            continue
        symbol = spell(found[0]) if len(found) == 1 else name
        if not found:
            report.unknown.append(original)
        if symbol != original:
            report.renamed[original] = symbol
        sources[symbol].append(position)
    report.merged.update({gene: [given[i] for i in columns] for gene, columns in sources.items() if len(columns) > 1})

    positions = [position for columns in sources.values() for position in columns]
    starts = np.cumsum([0, *map(len, sources.values())])
    members = sparse.csr_array((np.ones(len(positions)), positions, starts), shape=(len(sources), len(given)))
    return GeneMerger(list(sources), members), report
