"""Tables for users to open in a spreadsheet."""

import re
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from knowstfm.io.delimited import split_rows, spreadsheet_safe
from knowstfm.io.inputs import format_suffix, input_file
from knowstfm.io.storage import atomic_path

_INERT = re.compile(r"[+-]+|-[\d.]+")  # classes such as "+" and "-1" are no formulas


def prediction_table(ids: Sequence[str], classes: Sequence[str], probabilities: np.ndarray) -> pd.DataFrame:
    leading = {"sample": list(ids), "prediction": [classes[code] for code in probabilities.argmax(axis=1)]}
    return pd.DataFrame(leading | {f"probability_{name}": probabilities[:, code] for code, name in enumerate(classes)})


def is_prediction_table(path: Path) -> bool:
    """One that `predict` wrote, and to which nobody has added a column."""
    with suppress(ValueError, OSError, EOFError):
        header = next(split_rows(input_file(path).lines())[1], [])
        return (
            header[:2] == ["sample", "prediction"]
            and len(header) > 3
            and all(name.startswith("probability_") for name in header[2:])
        )
    return False


def require_text_name(path: Path) -> None:
    if format_suffix(path) in (".xlsx", ".xls", ".xlsm", ".ods", ".parquet", ".h5ad", ".json"):
        raise ValueError(f"--out {path} would be text under another format's name. End it in .tsv or .csv.")


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Tab-separated, or comma-separated under a .csv name. No text from a user's file can become a formula."""
    table = table.map(
        lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) and not _INERT.fullmatch(cell) else cell
    )
    with atomic_path(path) as scratch:
        table.to_csv(scratch, sep="," if format_suffix(path) == ".csv" else "\t", index=False, float_format="%.8g")
