"""Checking what a caller passes, before any work is done on it."""

import warnings
from copy import deepcopy
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from knowstfm.limits import MAX_FEATURES, MAX_SAMPLES, MIN_SAMPLES
from knowstfm.messages import listed
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import load_backbone, read_header

DEFAULT_WEIGHTS = Path(str(files("knowstfm.models.default") / "weights.safetensors"))


def as_table(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        names = getattr(X, "columns", None)  # another library's data frame
        cells = np.asarray(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False), columns=names, copy=False)
        return X.infer_objects() if X.dtypes.iloc[0].kind == "O" else X
    if X.empty:
        raise ValueError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listed(repeated)}. Merge or rename them.")
    return X


def check_size(table: pd.DataFrame) -> None:
    rows, columns = table.shape
    if rows > MAX_SAMPLES:
        raise ValueError(
            f"X has {rows:,} rows, and the limit is {MAX_SAMPLES:,}. Subsample; if rows are genes, transpose."
        )
    if columns > MAX_FEATURES:
        raise ValueError(f"X has {columns:,} columns, and the limit is {MAX_FEATURES:,}. Drop the least variable ones.")
    if rows < MIN_SAMPLES:
        raise ValueError(f"X has {rows} sample(s), and fit needs at least {MIN_SAMPLES}.")


def check_row_order(X: Any, y: Any, rows: int, labels: int) -> None:
    if rows != labels:
        raise ValueError(f"X has {rows:,} rows, but y has {labels:,} labels.")
    named = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series) and X.index.dtype.kind == "O"
    if named and not X.index.equals(y.index) and set(X.index) == set(y.index):
        raise ValueError("X and y name the same samples in different orders. Pass y.loc[X.index].")


def resolve_model(model: object, classes: int) -> Backbone:
    """A backbone that the caller may move or change."""
    if isinstance(model, Backbone):
        return deepcopy(model).eval()
    if model == "default":
        return deepcopy(_default_model())
    if not isinstance(model, str | PathLike) or not Path(model).expanduser().is_file():
        raise ValueError(f"model must be 'default', a checkpoint's path or a knowstfm backbone, not {model!r}.")
    path = Path(model).expanduser()
    backbone = load_backbone(path)
    seen = read_header(path)["metadata"].get("prior", {}).get("max_classes", classes)
    if seen < classes <= (backbone.max_classes or 0):
        warnings.warn(
            f"{path} met at most {seen} classes in pretraining, so some of {classes} outputs are untrained.",
            stacklevel=4,
        )
    return backbone


@cache
def _default_model() -> Backbone:
    return load_backbone(DEFAULT_WEIGHTS)
