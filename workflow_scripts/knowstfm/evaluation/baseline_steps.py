"""Steps that make a classical model a fair rival on a wide table."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from knowstfm.features.encoding import Encoder, as_text
from knowstfm.features.likeness import row_medians
from knowstfm.targets.base import Target

COVARIATES_PER_TABLE = 10  # all the other columns together weigh as much as this many covariates
MOST_COPIES = 20  # of a covariate; past that it is stretched instead, which is the same to a ridge


class BestColumns(TransformerMixin, BaseEstimator):
    """The covariates, and the `limit` other columns that follow the training labels best."""

    def __init__(self, target: Target, limit: int, covariates: Sequence[Any] = ()) -> None:
        self.target, self.limit, self.covariates = target, limit, covariates

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        # Imported here, because the papers' baselines run where there is no PyTorch.
        from knowstfm.features.selection import select_columns

        others, (target, values) = X.drop(columns=list(self.covariates)), self.target.learn(y)
        if others.shape[1]:
            memberships = target.memberships_of(values)
            others = others.iloc[:, select_columns(others, Encoder.fit(others), memberships, self.limit)[0]]
        self.columns_ = [*others.columns, *self.covariates]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[self.columns_]


class ScaledNumbers(TransformerMixin, BaseEstimator):
    """Z scores with medians in the gaps, and indicators of categories.

    Covariates are repeated, so that a ridge weighs them, and a forest draws them, as if the other columns were few.
    """

    def __init__(self, covariates: Sequence[Any] = ()) -> None:
        self.covariates = covariates

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.others_, self.covariates_ = (
            _Encoding(X.drop(columns=list(self.covariates))),
            _Encoding(X[list(self.covariates)]),
        )
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        others = self.others_(X)
        weight = max(1, others.shape[1] / COVARIATES_PER_TABLE)
        copies = min(round(weight), MOST_COPIES)
        return np.hstack([others, np.tile(self.covariates_(X) * (weight / copies) ** 0.5, copies)])


class _Encoding:
    """A fitted ColumnTransformer would do the same, in a time that grows with the square of the columns."""

    def __init__(self, table: pd.DataFrame) -> None:
        numbers = table.select_dtypes("number").columns
        scores = make_pipeline(FunctionTransformer(_as_floats), _MediansInGaps(), StandardScaler())
        indicators = make_pipeline(
            FunctionTransformer(_as_text), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        )
        parts = (numbers, scores), (table.columns.difference(numbers, sort=False), indicators)
        self.parts = [(columns, steps.fit(table[columns])) for columns, steps in parts if len(columns)]

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        blocks = [steps.transform(table[columns]) for columns, steps in self.parts]
        return np.hstack([np.empty((len(table), 0), np.float32), *blocks])


class _MediansInGaps(TransformerMixin, BaseEstimator):
    """SimpleImputer would do the same through masked arrays, which are slow on thousands of columns."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.medians_ = np.nan_to_num(row_medians(X.T))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), self.medians_, X)


def _as_floats(columns: pd.DataFrame) -> np.ndarray:
    return columns.to_numpy(np.float32 if set(columns.dtypes) == {np.dtype("float32")} else float, na_value=np.nan)


def _as_text(columns: pd.DataFrame) -> pd.DataFrame:
    """Spelt as the estimators spell them, so that a stage is one category as 2, 2.0 and "2"."""
    return pd.DataFrame({name: as_text(column) for name, column in columns.items()}).fillna("")
