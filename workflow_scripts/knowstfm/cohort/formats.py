"""One reader per file format. Each gives a table, and the sample sheet if the format carries one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.cohort.options import TableOptions
from knowstfm.cohort.parsing import from_frame, from_rows
from knowstfm.cohort.per_sample import read_per_sample
from knowstfm.cohort.table import Table, refuse_oversize
from knowstfm.data.names import fold, squeeze
from knowstfm.io.delimited import DELIMITERS, rows_to_split, split_rows
from knowstfm.io.inputs import InputFile, input_file, input_files, only_file, reading
from knowstfm.io.messages import listed
from knowstfm.io.typed_files import parquet_file, worksheet_rows, worksheets


@dataclass(frozen=True)
class Source:
    table: Table
    sheet: Table | None = None
    samples_in: str | None = None  # "rows" or "columns", where the format fixes it; such formats hold genes
    platform: str | None = None


def read_source(
    path: str, options: TableOptions, notes: list[str], *, label: str | None = None, is_sheet: bool = False
) -> Source:
    prefix, found = "--samples-" if is_sheet else "--", list[str]()
    with reading(path, f"{prefix}encoding"):
        files = input_files(path, options.encoding)
        if len(files) > 1 and not is_sheet:
            source = Source(read_per_sample(files, options, found), samples_in="columns")
        else:
            source = _read_file(only_file(files), options, found, label, is_sheet)
    size = f"{len(source.table):,} rows by {len(source.table.header):,} columns"
    notes.append(f"Read {Path(path).name}: {'; '.join([size, *found])}.")
    return source


def read_cls(path: str, options: TableOptions) -> list[str]:
    """A class per sample, in the order of the matrix: the format has no ids."""
    with reading(path, "--samples-encoding"):
        lines = [line for line in input_file(path, options.encoding).lines() if line.strip()]
        if lines and lines[0].strip().lower() == "#numeric":
            if len(lines) != 3:
                raise ValueError("A numeric CLS file needs three lines: '#numeric', '#' with a name, and the values.")
            return lines[2].split()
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


def _read_file(file: InputFile, options: TableOptions, notes: list[str], label: str | None, is_sheet: bool) -> Source:
    unused = {"text": ["sheet"], "parquet": ["sheet", "header_row"], "hdf5": ["header_row"]}.get(file.kind, [])
    if given := [name for name in unused if getattr(options, name) is not None]:
        raise ValueError(f"It has no {given[0].replace('_', ' ')} to choose, so leave that option out.")
    match file.kind:
        case "parquet":
            parquet = parquet_file(file)
            refuse_oversize(parquet.metadata.num_rows, parquet.metadata.num_columns)
            return Source(from_frame(parquet.read(use_pandas_metadata=True).to_pandas()))
        case "hdf5":
            return _read_anndata(file, options.sheet)
        case "workbook":
            rows = _read_workbook(file, options.sheet, label, notes)
            return Source(from_rows(rows, options, notes, label=label, is_sheet=is_sheet))
        case "text":
            return _read_text(file.lines(), options, notes, label, is_sheet)
    raise ValueError(f"It holds another archive, {file.name}. Extract that one.")


def _read_text(
    lines: Iterator[str], options: TableOptions, notes: list[str], label: str | None, is_sheet: bool
) -> Source:
    first = next(lines, "")
    lines = chain([first], lines)
    if first.startswith(("!Series_", "!Sample_")):
        notes.append("a GEO series matrix")
        return _read_series_matrix(split_rows(lines, "\t")[1], options, notes, is_sheet)
    delimiter, rows = rows_to_split(lines, options.delimiter)
    options = replace(options, delimiter=delimiter)
    if first.startswith(("#1.2", "#1.3")):
        notes.append("GCT")
        return _read_gct(rows, options, notes)
    notes.append(f"{DELIMITERS.get(delimiter, delimiter)}-separated")
    return Source(from_rows(rows, options, notes, label=label, is_sheet=is_sheet))


def _read_gct(rows: Iterator[Sequence[str]], options: TableOptions, notes: list[str]) -> Source:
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
    annotation = [column for column in range(1, first) if table.is_text_in(column).any()]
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


def _read_workbook(file: InputFile, name: str | None, label: str | None, notes: list[str]) -> Iterator[list[str]]:
    """The rows of the worksheet named, or else of the largest among those that mention the label."""
    sheets = worksheets(file)
    if name is not None and name not in sheets:
        raise ValueError(f"There is no worksheet {name!r}, only {listed(sheets)}.")

    def merit(title: str) -> tuple[bool, int]:
        top = chain.from_iterable(worksheet_rows(sheets[title], most=20))
        return label is not None and squeeze(label) in map(squeeze, top), sheets[title].height * sheets[title].width

    def first_row(title: str) -> list[str]:
        return next((row for row in worksheet_rows(sheets[title], most=20) if sum(map(bool, row)) > 1), [])

    if name is None:
        name = max(sheets, key=merit)
        # The same header marks the rest of the rows or another version of the values, and we cannot tell which.
        if twins := [title for title in sheets if title != name and first_row(title) == first_row(name) != []]:
            raise ValueError(
                f"The worksheets {listed([name, *twins])} have the same header. Choose one with --sheet (for a sample "
                "sheet, --samples-sheet), or put their rows together."
            )
    others = [title for title, sheet in sheets.items() if title != name and sheet.height]
    notes.append(f"worksheet {name!r}" + f", and not {listed(others)}" * bool(others))
    refuse_oversize(sheets[name].height, sheets[name].width)
    return worksheet_rows(sheets[name])


def _read_anndata(source: InputFile, layer: str | None) -> Source:
    import h5py
    from anndata.io import read_elem
    from scipy.sparse import issparse

    with source.open_bytes() as stream, h5py.File(stream) as file:
        if "obs" not in file or "var" not in file:
            raise ValueError("It is an HDF5 file, but not AnnData. Read it with scanpy, and save it as .h5ad.")
        samples: pd.DataFrame = read_elem(file["obs"])
        genes: pd.DataFrame = read_elem(file["var"])
        refuse_oversize(len(samples), len(genes))
        key = f"layers/{layer}" if layer else "X"
        if key not in file:
            raise ValueError(f"There is no {key}. Choose a layer with --sheet: {listed(file.get('layers', []))}.")
        matrix: Any = read_elem(file[key])
    values = np.asarray(matrix.toarray() if issparse(matrix) else matrix)
    table = from_frame(pd.DataFrame(values, samples.index.rename("sample"), genes.index, copy=False))
    return Source(table, from_frame(samples.rename_axis("sample")), "rows")
