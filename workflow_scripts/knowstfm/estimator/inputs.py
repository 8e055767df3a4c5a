"""Checking what a caller passes, before any work is done on it."""

import warnings
from copy import deepcopy
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals.stable.v2 as narwhals
import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.utils.validation import check_array

from knowstfm.data.limits import MAX_FEATURES, MAX_SAMPLES, MIN_SAMPLES
from knowstfm.io.messages import listed
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import DEFAULT_WEIGHTS
from knowstfm.models.checkpoint import load_backbone, read_header
from knowstfm.models.task import with_gradients
from knowstfm.targets.base import Target


def as_pandas(given: Any) -> Any:
    """Another library's data frame or series as a pandas one, and anything else as it is."""
    if isinstance(given, pd.DataFrame | pd.Series):
        return given
    wrapped = narwhals.from_native(given, eager_only=True, allow_series=True, pass_through=True)
    return wrapped.to_pandas() if isinstance(wrapped, narwhals.DataFrame | narwhals.Series) else given


def as_table(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        X = as_dense(X)
    if not isinstance(X, pd.DataFrame):
        cells = np.asarray(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False), copy=False)
        return X.infer_objects() if X.dtypes.iloc[0].kind == "O" else X
    if X.empty:
        raise ValueError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
    if X.columns.has_duplicates:
        repeated = X.columns[X.columns.duplicated()].unique()
        raise ValueError(f"X has more than one column named {listed(repeated)}. Merge or rename them.")
    return X


def as_dense(matrix: Any) -> np.ndarray:
    """In float32 if that loses nothing, as for counts. The largest table that fit takes then has 2.4 GB."""
    matrix = check_array(matrix, accept_sparse=("csr", "csc"), ensure_all_finite=False)
    is_single = np.array_equal(matrix.data.astype(np.float32), matrix.data, equal_nan=True)
    return matrix.astype(np.float32 if is_single else float, copy=False).toarray()


def check_size(table: Any) -> None:
    rows, columns = table.shape
    if rows > MAX_SAMPLES:
        raise ValueError(
            f"X has {rows:,} rows, and the limit is {MAX_SAMPLES:,}. Subsample; if rows are genes, transpose."
        )
    if columns > MAX_FEATURES:
        raise ValueError(f"X has {columns:,} columns, and the limit is {MAX_FEATURES:,}. Drop the least variable ones.")
    if rows < MIN_SAMPLES:
        raise ValueError(f"X has {rows} sample(s), and fit needs at least {MIN_SAMPLES}.")


def check_row_order(X: Any, y: Any) -> None:
    """Rows and labels are paired by position, so their ids must not say otherwise."""
    if not isinstance(X, pd.DataFrame) or not isinstance(y, pd.Series | pd.DataFrame) or X.index.equals(y.index):
        return
    ids, labelled = (pd.Index(map(str, each.index.to_flat_index())) for each in (X, y))
    # What is left of a row count, as in a fold, names nobody, unless the other has those very numbers in another order.
    is_a_count = any(each.index.dtype.kind in "iu" and each.index.max() < 3 * len(each) for each in (X, y))
    if len(ids) != len(labelled) or (is_a_count and set(ids) != set(labelled)):
        return
    if (ids.isin(labelled) & (ids != labelled)).any():
        raise ValueError(
            "X and y name the same samples in different orders. Pass y.loc[X.index], or y.to_numpy() if they are "
            "already paired by position."
        )


def check_outcome_is_apart(table: pd.DataFrame, outcome: np.ndarray, name: str | None) -> None:
    """A table that still holds its outcome would score perfectly, in cross-validation too."""
    for field, answers in pd.DataFrame(outcome, columns=outcome.dtype.names or [name]).items():
        if field is not None and field in table.columns and table[field].to_numpy().tolist() == answers.tolist():
            raise ValueError(f"X holds the outcome itself, in its column {field!r}. Drop that from X.")


def in_fitted_order(X: Any, columns: pd.Index) -> pd.DataFrame:
    """A data frame's columns are matched by name, and an array's by position."""
    table = as_table(X)
    if not isinstance(X, pd.DataFrame) or table.columns.equals(columns) or len(table.columns) != len(columns):
        return table
    if table.columns.isin(columns).all():
        return table[columns]
    # scikit-learn compares names that are text, and no others, such as Entrez ids.
    has_names = not any(each.equals(pd.RangeIndex(len(each))) for each in (table.columns, columns))
    if has_names and not all(isinstance(name, str) for name in (*columns, *table.columns)):
        raise ValueError(f"X lacks columns that it had in fit: {listed(columns[~columns.isin(table.columns)])}.")
    return table


def resolve_model(model: object, classes: int) -> Backbone:
    """A backbone that the caller may move or change."""
    if isinstance(model, Backbone):
        return deepcopy(model).eval()
    if model == "default":
        return deepcopy(_default_model(torch.device("cpu")))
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


def shared_model(model: object, classes: int, device: torch.device) -> Backbone:
    """A backbone that the caller only reads, so that all fits can share the default one."""
    return _default_model(device) if model == "default" else resolve_model(model, classes).to(device)


def check_abilities(model: Backbone, target: Target, has_evidence: bool) -> None:
    name = type(model).__name__
    if target.class_names is None and not model.takes_endpoints:
        raise ValueError(
            f"This {name} was pretrained to classify, and cannot predict a {target.kind} outcome. Use the default "
            "model, or group the outcome into classes."
        )
    if has_evidence and not model.takes_evidence:
        raise ValueError(
            f"This {name} was not pretrained to read evidence. Use the default model, or leave the evidence out."
        )


@cache
@with_gradients()
def _default_model(device: torch.device) -> Backbone:
    return load_backbone(DEFAULT_WEIGHTS).to(device)
