"""Evidence: what earlier studies found about the same question, from whatever form the user has it in."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from knowstfm.data.genes import GeneNames
from knowstfm.evidence.cells import from_frame
from knowstfm.evidence.directions import sense_of
from knowstfm.evidence.files import Choices, read_file
from knowstfm.evidence.matching import ColumnFinder, Match
from knowstfm.evidence.placing import Placed, describe_direction, place
from knowstfm.evidence.pooling import Finding, learnt_direction
from knowstfm.evidence.result import Result, gene_list, join_halves
from knowstfm.evidence.tables import read_table
from knowstfm.evidence.titles import option
from knowstfm.io.inputs import reading
from knowstfm.io.messages import listed

_LIKE_A_FILE = re.compile(r"(?i).*\.(csv|tsv|txt|tab|rnk|gmt|grp|xlsx?|ods|parquet|gz|zip)|[^ ]*(?<!/)/(?!/)[^ ]*")
_REMEMBERED_COHORTS = 4

PerFile = Hashable | Sequence[Hashable]


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """What `load_evidence` has read. It holds no path, and can be given to any number of estimators."""

    files: tuple[tuple[Result, ...], ...]  # the results of each file or frame
    hgnc: GeneNames | str | None = None
    _matches: dict[tuple[str, ...], list[list[Match]]] = field(default_factory=dict)  # by the cohort's columns

    def __repr__(self) -> str:
        return f"Evidence({listed(result.source for results in self.files for result in results)})"

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # nothing in it changes, and scikit-learn would copy it for every fold

    @property
    def notes(self) -> list[str]:
        """What was read as the effects. `describe` adds how they fit a cohort."""
        return [f"Evidence from {each.source}: {each.reading}." for results in self.files for each in results]

    def findings(self, columns: Iterable[Hashable], class_names: Iterable[Hashable] | None) -> list[Finding]:
        """The effects on a cohort's columns. An endpoint has no `class_names`. A file that names none is refused."""
        return [finding for each in self.placed(columns, class_names) for finding in each.findings]

    def describe(
        self,
        columns: Iterable[Hashable],
        class_names: Iterable[Hashable] | None,
        rows: np.ndarray | None = None,
        memberships: np.ndarray | None = None,
        kept: np.ndarray | slice = slice(None),
    ) -> list[str]:
        """What was read, what matched and which way it points.

        Given the training `rows` of the columns at `kept`, and their `memberships`, also the directions they taught.
        """
        classes = None if class_names is None else list(map(str, class_names))
        used, notes = self.placed(columns, classes), []
        for each in used:
            direction, learnt = each.direction, [f for f in each.findings if f.signed and f.effects.ndim == 1]
            if len(learnt) == 1 and rows is not None and memberships is not None:
                found = learnt_direction(learnt[0].effects[kept], rows, memberships)
                direction += f": a positive effect is {describe_direction(found, classes)}"
            column = f" in {each.match.name_column!r}" * (each.result.names.shape[1] > 1)
            notes.append(
                f"Evidence from {each.result.source}: read {each.result.reading}. Its {each.match.given:,} names"
                f"{column} match {len(each.match.positions):,} of the cohort's. {direction}."
            )
        read = {id(each.result) for each in used}
        if unused := [each.source for results in self.files for each in results if id(each) not in read]:
            notes.append(f"Not used, as they name none of the genes or none of the classes: {'; '.join(unused)}.")
        return notes

    def shuffled(self, columns: Iterable[Hashable], seed: int) -> Evidence:
        """The control: the same effects on as many of the `columns`, but on columns that are drawn at random."""
        names = tuple(map(str, columns))
        drawn = np.random.default_rng(seed).permutation(np.array(names, object))
        files = [
            tuple(
                replace(result, names=pd.DataFrame({"": drawn[match.positions]}), effects=match.effects, row_numbers=())
                for result, match in zip(results, matches, strict=True)
            )
            for results, matches in zip(self.files, self._matched(names), strict=True)
        ]
        return Evidence(tuple(files), "none")

    def placed(self, columns: Iterable[Hashable], class_names: Iterable[Hashable] | None) -> list[Placed]:
        """Of a file's results, those that name the cohort's classes; or all, if none does."""
        names, used = tuple(map(str, columns)), []
        classes = None if class_names is None else list(map(str, class_names))
        for results, matches in zip(self.files, self._matched(names), strict=True):
            pairs = [pair for pair in zip(results, matches, strict=True) if pair[1].effects.any()]
            if not pairs:
                raise ValueError(_why_no_match(results, matches, names))
            placed, refusals = [], []
            for result, match in pairs:
                try:
                    placed.append(place(result, match, len(names), classes))
                except ValueError as error:  # a workbook may hold expression values beside its results
                    refusals.append(error)
            if refusals and not any(each.result.signed for each in placed):
                raise refusals[0]
            used += [each for each in placed if each.names_a_class] or placed
        return used

    def _matched(self, columns: tuple[str, ...]) -> list[list[Match]]:
        if (matches := self._matches.get(columns)) is None:
            finder = ColumnFinder(columns, self.hgnc)
            matches = [[finder.match(result) for result in results] for results in self.files]
            if len(self._matches) >= _REMEMBERED_COHORTS:
                self._matches.clear()
            self._matches[columns] = matches
        return matches


def load_evidence(
    given: Any,
    *,
    higher_in: PerFile = None,
    effect: PerFile = None,
    sheet: PerFile = None,
    gene_column: PerFile = None,
    decimal: PerFile = None,
    hgnc: GeneNames | str | os.PathLike[str] | None = None,
) -> Evidence:
    """Read what earlier studies found, for the `evidence` of an estimator.

    Each option but `hgnc` takes one value for all that is given, or a list with one for each. There, "auto" or None
    leaves a file to itself.

    Parameters
    ----------
    given : path, data frame, series, list of gene names, Evidence, or a list of these
        A table of DESeq2, edgeR, limma, GEO2R, Seurat or Scanpy; a .rnk or GMT file; a list; a workbook; or a study's
        genes.tsv. A frame may also be genes by classes, and positive where a gene is higher in that class. For a
        number or a survival time, a series is positive where a gene rises with the value or the risk.
    higher_in : class, optional
        The class in which a gene with a positive effect is higher. For a number or a survival time, "high" or "low",
        of the value or the risk. By default it is what the file says, or else is learnt from the training rows.
    effect : str, optional
        The column of effects. By default, a test statistic comes before a fold change.
    sheet : str, optional
        The worksheet or gene set. By default, those that name the classes, or else all.
    gene_column : str, optional
        The column of gene names. By default, the one that matches the data's.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a file whose numbers leave it open.
    hgnc : GeneNames, path or "none", optional
        HGNC's table, for ids and old symbols. By default it is used if it has been downloaded, and is downloaded only
        if ids must be matched to symbols.

    Examples
    --------
    >>> table = pd.DataFrame({"logFC": [2.1, -1.4], "t": [6.0, -4.0]}, index=["ESR1", "Foxc1"])
    >>> evidence = load_evidence(table, higher_in="luminal", hgnc="none")
    >>> evidence.findings(["FOXC1", "ACTB", "ESR1"], ["basal", "luminal"])[0].effects[:, 1].tolist()
    [-4.0, 0.0, 6.0]
    """
    items = list(given) if isinstance(given, list | tuple) and not _are_gene_names(given) else [given]
    if not items:
        raise ValueError("The list of evidence is empty. Give None for no evidence.")
    stated = {"higher_in": higher_in, "effect": effect, "sheet": sheet, "gene_column": gene_column, "decimal": decimal}
    each_file = {name: _one_for_each(name, value, len(items)) for name, value in stated.items()}
    if isinstance(given, Evidence) and hgnc is None and not any(values[0] for values in each_file.values()):
        return given
    files = []
    for number, item in enumerate(items):
        choices = Choices(**{name: values[number] for name, values in each_file.items()})
        if choices.decimal not in (None, "point", "comma"):
            raise ValueError(f"{option('decimal')} is {choices.decimal!r}. Give 'point' or 'comma'.")
        if isinstance(item, Evidence):
            if replace(choices, higher_in=None) != Choices():
                raise ValueError("Evidence that is loaded has its columns chosen. Give the options with its file.")
            hgnc = item.hgnc if hgnc is None else hgnc
        for results in item.files if isinstance(item, Evidence) else [_read(item, choices, number, len(items))]:
            files.append(tuple(replace(each, higher_in=choices.higher_in or each.higher_in) for each in results))
    return Evidence(tuple(files), os.fspath(hgnc) if isinstance(hgnc, os.PathLike) else hgnc)


def _read(item: Any, choices: Choices, number: int, count: int) -> list[Result]:
    if isinstance(item, str | os.PathLike):
        return read_file(item, choices)
    source = f"the {type(item).__name__} given" + f" as item {number + 1}" * (count > 1)
    if isinstance(item, Mapping) and all(pd.api.types.is_list_like(genes) for genes in item.values()):
        senses = {str(title): sense_of(str(title)) for title in item}
        return join_halves(
            [
                gene_list(f"{source}, {title!r}", list(map(str, genes)), rest if sense else title, sense)
                for genes, (title, (sense, rest)) in zip(item.values(), senses.items(), strict=True)
            ]
        )
    if isinstance(item, Mapping):
        item = pd.Series(item)
    if isinstance(item, pd.Series):
        item = item.to_frame("" if item.name is None else item.name)
    elif hasattr(item, "to_pandas"):
        item = item.to_pandas()
    if isinstance(item, pd.DataFrame):
        with reading(f"T{source[1:]}"):
            table = from_frame(item, choices.decimal)
            if results := join_halves(read_table(source, table, "", choices.effect, choices.gene_column)):
                is_series = sum(column.is_numeric for column in table.columns[1:]) == 1 and results[0].signed
                return [replace(each, rises_with_outcome=True) for each in results] if is_series else results
            raise ValueError("It names no genes. Put their names in the index")
    if pd.api.types.is_list_like(item) and all(isinstance(name, str | int | np.integer) for name in item):
        return [gene_list(source, [str(name).strip() for name in (sorted(item) if isinstance(item, set) else item)])]
    raise ValueError(f"Evidence is a path, a data frame, a series or a list of gene names, not {type(item).__name__}.")


def _are_gene_names(items: Sequence[Any]) -> bool:
    if not items or not all(isinstance(item, str | int | np.integer) for item in items):
        return False
    names = list(map(str, items))
    return not any(map(_LIKE_A_FILE.fullmatch, names)) and not all(Path(name[:255]).exists() for name in names)


def _one_for_each(name: str, value: PerFile, count: int) -> list[str | None]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (0, 1, count):
        raise ValueError(
            f"{option(name)} has {len(values)} values for {count} files. Give one for all, or one for each, with "
            "'auto' where the file is to decide."
        )
    return [None if each in (None, "auto") else str(each) for each in ((values or [None]) * count)[:count]]


def _why_no_match(results: Sequence[Result], matches: Sequence[Match], columns: Sequence[str]) -> str:
    result, match = max(zip(results, matches, strict=True), key=lambda pair: pair[1].given)
    if len(match.positions):
        return f"The effects in {result.source} are all zero or missing for the cohort's genes."
    return (
        f"No gene of {result.source} is among the cohort's: it names {listed(result.names[match.name_column][:3])}, "
        f"and the cohort {listed(columns[:3])}. Human ids are read with HGNC's table (--hgnc, or hgnc= of "
        f"load_evidence), while probes and other species' ids need a column of symbols: see {option('gene_column')}."
    )
