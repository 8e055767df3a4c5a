"""Workbooks and Parquet files, whose cells have types and need no splitting."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from knowstfm.io.delimited import Row
from knowstfm.io.inputs import InputFile

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile
    from python_calamine import CalamineSheet


def worksheets(file: InputFile) -> dict[str, CalamineSheet]:
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(_in_memory(file))
    return {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in workbook.sheet_names}


def worksheet_rows(worksheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    for row in worksheet.to_python(skip_empty_area=False, nrows=most):
        yield list(map(_as_text, row))


def parquet_file(file: InputFile) -> ParquetFile:
    from pyarrow.parquet import ParquetFile

    return ParquetFile(_in_memory(file))


def parquet_rows(file: InputFile) -> Iterator[Row]:
    """The header, then the data."""
    parquet = parquet_file(file)
    yield parquet.schema_arrow.names
    for batch in parquet.iter_batches():
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield list(map(_as_text, row))


def _in_memory(file: InputFile) -> io.BytesIO:
    with file.open_bytes() as stream:
        return io.BytesIO(stream.read())


def _as_text(cell: object) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else "" if cell is None else str(cell)
