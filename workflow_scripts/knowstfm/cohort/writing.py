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
_PREDICTION_HEADER = re.compile(
    r"sample\t(prediction(\tprobability_[^\t]*){2,}|prediction\tlow_[\d.]+\thigh_[\d.]+|risk(\tsurvival_at_[\d.e+-]+)+)"
    r"(\tis_control)?(\tunlike_training)?"
)
_REASONS_HEADER = re.compile(r"sample\t(prediction\tlog_odds|prediction|risk)\tfeature\tvalue\tcontribution")


def prediction_table(ids: Sequence[str], classes: Sequence[str], probabilities: np.ndarray) -> pd.DataFrame:
    leading = {"sample": list(ids), "prediction": [classes[code] for code in probabilities.argmax(axis=1)]}
    return pd.DataFrame(leading | {f"probability_{name}": probabilities[:, code] for code, name in enumerate(classes)})


def interval_table(ids: Sequence[str], forecasts: np.ndarray, coverage: float) -> pd.DataFrame:
    """`forecasts` are (samples, 3): the prediction and the two ends of its interval."""
    columns = ["prediction", f"low_{100 * coverage:g}", f"high_{100 * coverage:g}"]
    return pd.DataFrame({"sample": list(ids), **dict(zip(columns, forecasts.T, strict=True))})


def risk_table(ids: Sequence[str], forecasts: np.ndarray, times: Sequence[float]) -> pd.DataFrame:
    """`forecasts` are (samples, 1 + times): the risk, and the chance of reaching each time without the event."""
    columns = ["risk", *(f"survival_at_{time:.10g}" for time in times)]
    return pd.DataFrame({"sample": list(ids), **dict(zip(columns, forecasts.T, strict=True))})


def describe_predictions(table: pd.DataFrame) -> str:
    name, values = table.columns[1], table.iloc[:, 1]
    if values.dtype.kind != "f":
        return ", ".join(f"{count} {label}" for label, count in values.value_counts().items())
    return f"{len(table):,} samples, with a {name} from {values.min():.4g} to {values.max():.4g}"


def is_prediction_table(path: Path) -> bool:
    """One that `predict` wrote, and to which nobody has added a column."""
    return _has_header(path, _PREDICTION_HEADER)


def is_reasons_table(path: Path) -> bool:
    return _has_header(path, _REASONS_HEADER)


def reasons_path(predictions: Path) -> Path:
    """Beside the predictions, and in their format.

    >>> [reasons_path(Path(name)).name for name in ("calls.tsv", "calls.csv.gz", "calls")]
    ['calls.reasons.tsv', 'calls.reasons.csv.gz', 'calls.reasons']
    """
    ending = re.search(r"(\.(tsv|csv|txt|tab))?(\.(gz|bz2|xz|zip|zst))?$", predictions.name, re.IGNORECASE)
    assert ending is not None
    return predictions.with_name(f"{predictions.name[: ending.start()]}.reasons{ending[0]}")


def _has_header(path: Path, pattern: re.Pattern[str]) -> bool:
    with suppress(ValueError, OSError, EOFError):
        header = next(split_rows(input_file(path).lines())[1], [])
        return pattern.fullmatch("\t".join(header)) is not None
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
