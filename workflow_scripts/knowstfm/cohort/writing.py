"""Tables for users to open in a spreadsheet."""

import re
from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd

from knowstfm.cohort.formats import suffix
from knowstfm.files import atomic_path
from knowstfm.report.table import spreadsheet_safe

_INERT = re.compile(r"[+-]+|-[\d.]+")  # classes such as "+" and "-1" are no formulas


def prediction_table(ids: Sequence[str], classes: Sequence[str], probabilities: np.ndarray) -> pd.DataFrame:
    leading = {"sample": list(ids), "prediction": [classes[code] for code in probabilities.argmax(axis=1)]}
    return pd.DataFrame(leading | {f"probability_{name}": probabilities[:, code] for code, name in enumerate(classes)})


def write_table(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Tab-separated, or comma-separated under a .csv name. No text from a user's file can become a formula."""
    table = table.map(
        lambda cell: spreadsheet_safe(cell) if isinstance(cell, str) and not _INERT.fullmatch(cell) else cell
    )
    with atomic_path(path) as scratch:
        table.to_csv(scratch, sep="," if suffix(str(path)) == ".csv" else "\t", index=False, float_format="%.8g")
