"""One reader per file format. Each gives a table, and the sample sheet if the format carries one."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from fsspec.compression import compr
from fsspec.utils import infer_compression

from knowstfm.cohort.names import fold, squeeze
from knowstfm.cohort.options import TableOptions
from knowstfm.cohort.table import Table, from_frame, from_rows, refuse_oversize
from knowstfm.messages import listed

_DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


@dataclass(frozen=True)
class Source:
    table: Table
    sheet: Table | None = None
    samples_in: str | None = None  # "rows" or "columns", where the format fixes it; such formats hold genes
    platform: str | None = None


def suffix(path: str) -> str:
    """The extension that names the format, under any compression."""
    name = Path(path.lower())
    return Path(name.stem).suffix if infer_compression(str(name)) else name.suffix


def read_source(
    path: str, options: TableOptions, notes: list[str], *, label: str | None = None, is_sheet: bool = False
) -> Source:
    prefix, found = "--samples-" if is_sheet else "--", list[str]()
    with _opened(path, prefix) as stream:
        if suffix(path) in (".parquet", ".pq"):
            source = Source(_read_parquet(stream))
        elif suffix(path) == ".h5ad":
            source = _read_anndata(stream, options.sheet)
        elif suffix(path) in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            rows = _read_workbook(stream, options.sheet, label, found)
            source = Source(from_rows(rows, options, found, label=label, is_sheet=is_sheet))
        else:
            source = _read_text(io.TextIOWrapper(stream, options.encoding, newline=""), options, found, label, is_sheet)
    size = f"{len(source.table):,} rows by {len(source.table.header):,} columns"
    notes.append(f"Read {Path(path).name}: {'; '.join([size, *found])}.")
    return source


def read_cls(path: str, options: TableOptions) -> list[str]:
    """A class per sample, in the order of the matrix: the format has no ids."""
    with _opened(path, "--samples-") as stream:
        lines = [line for line in io.TextIOWrapper(stream, options.encoding) if line.strip()]
        if lines and lines[0].strip().lower() == "#numeric":
            raise ValueError("This CLS file holds a continuous label, and only classes can be predicted.")
        if len(lines) < 3 or not lines[1].startswith("#"):
            raise ValueError(
                "A CLS file has three lines: the counts, '#' with the class names, and a class per sample."
            )
        names, codes = lines[1][1:].split(), " ".join(lines[2:]).split()
        if set(codes) <= set(names):
            return codes
        numbered = [str(number) for number in range(len(names))]
        order = numbered if set(codes) <= set(numbered) else list(dict.fromkeys(codes))
        if len(order) != len(names):
            raise ValueError(f"The classes are {listed(names)}, but the samples are marked {listed(order)}.")
        return [names[order.index(code)] for code in codes]


@contextmanager
def _opened(path: str, prefix: str) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. Whatever goes wrong while it is read is reported under its name."""
    with Path(path).open("rb") as raw:
        try:
            yield compr[infer_compression(path.lower())](raw, mode="rb")
        except UnicodeError as error:
            raise ValueError(
                f"{path} is not text in the expected encoding ({error}). Save it as UTF-8, or pass {prefix}encoding: "
                "Excel on Windows writes cp1252, or utf-16 for 'Unicode Text'."
            ) from error
        except Exception as error:  # each format's library has exceptions of its own for a damaged file
            raise ValueError(f"{path}: {error}") from error


def _read_text(text: IO[str], options: TableOptions, notes: list[str], label: str | None, is_sheet: bool) -> Source:
    head = list(islice(text, 40))
    if head and head[0].startswith(("!Series_", "!Sample_")):
        notes.append("a GEO series matrix")
        return _read_series_matrix(csv.reader(chain(head, text), delimiter="\t"), options, notes, is_sheet)
    delimiter = {"tab": "\t", r"\t": "\t"}.get(options.delimiter or "", options.delimiter) or _guess_delimiter(head)
    rows = csv.reader(chain(head, text), delimiter=delimiter, skipinitialspace=True)
    options = replace(options, delimiter=delimiter)
    if head and head[0].startswith(("#1.2", "#1.3")):
        notes.append("GCT")
        return _read_gct(rows, options, notes)
    notes.append(f"{_DELIMITERS.get(delimiter, delimiter)}-separated")
    return Source(from_rows(rows, options, notes, label=label, is_sheet=is_sheet))


def _guess_delimiter(lines: list[str]) -> str:
    """The one that splits most lines into the same number of cells. Commas also mark decimals, so they lose ties."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines

    def agreeing(delimiter: str) -> float:
        rows = csv.reader(lines, delimiter=delimiter)
        try:
            widths = Counter(len(row) for row in rows if len(row) > 1)
        except csv.Error:  # a whole line of a wide matrix as one cell
            return 0
        return max(widths.values(), default=0) * (0.5 if delimiter == " " else 1)

    return max(_DELIMITERS, key=agreeing)


def _read_gct(rows: Iterator[list[str]], options: TableOptions, notes: list[str]) -> Source:
    _, sizes, header = islice(rows, 3)
    genes, samples, *metadata = map(int, " ".join(sizes).split())
    gene_fields, sample_fields = metadata or (1, 0)
    first = 1 + gene_fields
    fields = [[row[0], *row[first:]] for row in [header, *islice(rows, sample_fields)]]
    table = from_rows(chain([header], rows), replace(options, header_row=1), notes)
    if (len(table), len(table.header) - first) != (genes, samples):
        raise ValueError(
            f"Line 2 promises {genes:,} genes by {samples:,} samples, but the file holds {len(table):,} by "
            f"{len(table.header) - first:,}. It may be cut off."
        )
    sheet = from_frame(pd.DataFrame({row[0]: row[1 : samples + 1] for row in fields})) if sample_fields else None
    annotation = [column for column in range(1, first) if table.is_text[:, column].any()]
    return Source(table.columns([0, *annotation, *range(first, first + samples)]), sheet, "columns")


def _read_series_matrix(rows: Iterator[list[str]], options: TableOptions, notes: list[str], is_sheet: bool) -> Source:
    samples: dict[int, dict[str, str]] = {}
    supplements = []
    rows = (row for row in rows if row)
    for field, *cells in takewhile(lambda row: row[0] != "!series_matrix_table_begin", rows):
        if field == "!Series_supplementary_file":
            supplements += cells
        for position, cell in enumerate(cells if field.startswith("!Sample_") else []):
            key, value = field.removeprefix("!Sample_"), cell
            # A sample that lacks one characteristic has the others moved up a line, so only the key can be trusted.
            if key.startswith("characteristics") and ":" in cell:
                key, value = (part.strip() for part in cell.split(":", 1))
            if value:
                samples.setdefault(position, {}).setdefault(fold(key), value)
    frame = pd.DataFrame([samples[position] for position in sorted(samples)])
    sheet = from_frame(frame.set_index("geo_accession") if "geo_accession" in frame else frame)
    if is_sheet:
        return Source(sheet)
    head = list(islice(rows, 2))
    if len(head) < 2 or head[1][0].startswith("!"):
        raise ValueError(
            "This series matrix describes its samples but has no data rows, as is usual for RNA-seq. Download the "
            f"counts from the series' supplementary files ({', '.join(supplements) or 'listed on its GEO page'}), "
            "pass them as the data, and pass this file as --samples."
        )
    ends = []

    def body() -> Iterator[list[str]]:
        for row in chain(head, rows):
            if row[:1] == ["!series_matrix_table_end"]:
                return ends.append(row)
            yield row

    table = from_rows(body(), replace(options, header_row=1), notes)
    if not ends:
        raise ValueError("The line '!series_matrix_table_end' is missing, so the download was cut off.")
    return Source(table, sheet, "columns", samples.get(0, {}).get("platform_id"))


def _read_workbook(stream: IO[bytes], name: str | None, label: str | None, notes: list[str]) -> Iterator[list[str]]:
    """The rows of the worksheet named, or else of the largest among those that mention the label."""
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(stream)
    if name is not None and name not in workbook.sheet_names:
        raise ValueError(f"There is no worksheet {name!r}, only {listed(workbook.sheet_names)}.")

    def merit(title: str) -> tuple[bool, int]:
        top = chain.from_iterable(sheets[title].to_python(nrows=20))
        has_label = label is not None and squeeze(label) in {squeeze(cell) for cell in top if isinstance(cell, str)}
        return has_label, sheets[title].height * sheets[title].width

    sheets = {
        title: workbook.get_sheet_by_name(title, load_merged_cells=False)
        for title in ([name] if name else workbook.sheet_names)
    }
    name = max(sheets, key=merit)
    notes.append(f"worksheet {name!r}")
    for row in sheets[name].to_python(skip_empty_area=False):
        yield [f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in row]


def _read_parquet(stream: IO[bytes]) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    refuse_oversize(file.metadata.num_rows, file.metadata.num_columns)
    return from_frame(file.read(use_pandas_metadata=True).to_pandas())


def _read_anndata(stream: IO[bytes], layer: str | None) -> Source:
    import h5py
    from anndata.io import read_elem
    from scipy.sparse import issparse

    with h5py.File(stream) as file:
        samples, genes = read_elem(file["obs"]), read_elem(file["var"])
        refuse_oversize(len(samples), len(genes))
        key = f"layers/{layer}" if layer else "X"
        if key not in file:
            raise ValueError(f"There is no {key}. Choose a layer with --sheet: {listed(file.get('layers', []))}.")
        matrix = read_elem(file[key])
    values = np.asarray(matrix.toarray() if issparse(matrix) else matrix)
    table = from_frame(pd.DataFrame(values, samples.index.rename("sample"), genes.index))
    return Source(table, from_frame(samples.rename_axis("sample")), "rows")
