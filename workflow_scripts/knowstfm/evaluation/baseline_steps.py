"""Steps that make a classical model a fair rival on a wide table."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from knowstfm.targets.base import Target

COVARIATES_PER_TABLE = 10  # all the other columns together weigh as much as this many covariates
MOST_COPIES = 20  # of a covariate; past that it is stretched instead, which is the same to a ridge


class BestColumns(TransformerMixin, BaseEstimator):
    """The covariates, and the `limit` other columns that follow the training labels best."""

    def __init__(self, target: Target, limit: int, covariates: Sequence[Any] = ()) -> None:
        self.target, self.limit, self.covariates = target, limit, covariates

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        # Imported here, because the papers' baselines run where there is no PyTorch.
        from knowstfm.features.encoding import Encoder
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
        self.encoders_ = [_encoder().fit(part) if part.shape[1] else None for part in self._parts(X)]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        others, covariates = (
            np.empty((len(X), 0)) if encoder is None else encoder.transform(part)
            for encoder, part in zip(self.encoders_, self._parts(X), strict=True)
        )
        weight = max(1, others.shape[1] / COVARIATES_PER_TABLE)
        copies = min(round(weight), MOST_COPIES)
        return (
            np.hstack([others, np.tile(covariates * np.sqrt(weight / copies), copies)]) if self.covariates else others
        )

    def _parts(self, X: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        return X.drop(columns=list(self.covariates)), X[list(self.covariates)]


def _encoder() -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = make_pipeline(FunctionTransformer(_as_text), OneHotEncoder(handle_unknown="ignore"))
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )


def _as_text(columns: pd.DataFrame) -> pd.DataFrame:
    return columns.astype("string").fillna("").astype(object)
