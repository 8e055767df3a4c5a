"""A folder or archive with one file of counts for each sample, as read counters and GEO's supplements give them."""

import os
import re
from collections import Counter
from itertools import chain
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from knowstfm.cohort.options import TableOptions
from knowstfm.cohort.parsing import from_frame, from_rows
from knowstfm.cohort.table import Table, refuse_oversize
from knowstfm.data.names import squeeze
from knowstfm.io.delimited import split_rows
from knowstfm.io.inputs import InputFile, only_file, reading
from knowstfm.io.messages import listed

# The column of counts as Salmon, kallisto, RSEM and the GDC title it.
_COUNT_TITLES = ("numreads", "estcounts", "expectedcount", "unstranded", "count", "counts", "rawcount", "readcount")
_FEATURECOUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
_FEWEST_SAMPLES = 3  # two files are more likely two tables


def read_per_sample(files: list[InputFile], options: TableOptions, notes: list[str]) -> Table:
    """Genes in rows and a column for each file. Logs and summaries beside the counts are left out."""
    families: dict[str, list[InputFile]] = {}
    for file in files:
        families.setdefault(file.suffix, []).append(file)
    columns = _read_family(max(families.values(), key=_merit), options)
    if columns is None:
        only_file(files)
    assert columns is not None
    first, genes = next((name, counts.index) for name, counts in columns.items())
    for name, counts in columns.items():
        if len(genes.intersection(counts.index)) < len(genes.union(counts.index).unique()):
            raise ValueError(f"{name} and {first} list different genes. Give only the counts of one annotation.")
    if others := [file.name for file in files if file.name not in columns]:
        notes.append(f"these files are not samples: {listed(others)}")
    notes.append(f"one file for each of {len(columns):,} samples")
    counts = [each if each.index.equals(genes) else each.reindex(genes) for each in columns.values()]
    return from_frame(pd.DataFrame(np.column_stack(counts), genes.rename("gene"), _sample_names(list(columns))))


def _merit(family: list[InputFile]) -> tuple[bool, int]:
    """Counts are the longest of the files that every sample has."""
    return len(family) >= _FEWEST_SAMPLES, len(family[0].start(1 << 20)) * len(family)


def _read_family(files: list[InputFile], options: TableOptions) -> dict[str, pd.Series] | None:
    """None if they are not one sample's counts each. One file of another kind, such as a sample sheet, may be there."""
    columns = {}
    for file in files:
        with reading(file.name, "--encoding"):
            if file.kind == "text" and (counts := _read_counts(file, options)) is not None:
                refuse_oversize(len(files), len(counts))
                columns[file.name] = counts
    return columns if len(columns) >= max(_FEWEST_SAMPLES, len(files) - 1) else None


def _read_counts(file: InputFile, options: TableOptions) -> pd.Series | None:
    _, rows = split_rows((line for line in file.lines() if line.strip() and line[0] != "#"), options.delimiter)
    top = next(rows, [])
    has_header = not all(re.fullmatch(r"[\d.,eE+-]+", cell.strip()) for cell in top[1:])
    titles = [squeeze(cell) for cell in top]
    if len(top) == 2 or titles[:1] == ["nunmapped"]:  # HTSeq's, or STAR's, whose unstranded counts come first
        column = 1
    elif titles[:-1] == _FEATURECOUNTS:
        column = len(top) - 1
    elif known := [titles.index(title) for title in _COUNT_TITLES if title in titles]:
        column = known[0]
    else:
        return None
    pairs = (row[:1] + row[column : column + 1] for row in (rows if has_header else chain([top], rows)))
    table = from_rows(chain([["gene", "count"]], pairs), TableOptions(decimal=options.decimal, header_row=1), [])
    if table.is_text_in(1).mean() > 0.5:
        return None
    if table.is_text_in(1).any():
        raise ValueError(f"It has {table.words_in(1)[table.is_text_in(1)][0]!r}, where a count belongs.")
    return pd.Series(table.numbers_in(1), table.text(0))


def _sample_names(paths: list[str]) -> list[str]:
    """What tells the files apart: their names without the ending that all share, or else their folders."""
    names = [PurePosixPath(path).name for path in paths]
    if max(Counter(names).values()) > 1:
        return [PurePosixPath(path).parent.name for path in paths]
    shared = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    ending = re.search(r"[._-].*", shared)
    return [name.removesuffix(ending[0] if ending else "") for name in names]
