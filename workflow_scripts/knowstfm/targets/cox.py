"""The classical model of survival."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceWarning
from sklearn.base import BaseEstimator

from knowstfm.targets.survival import SurvivalTarget

RISK_VARIANCE = 2  # of the log relative hazards, before any label is seen; it sets the penalty
MOST_COMPONENTS = 200  # the penalty leaves next to nothing of the smaller ones
LEAST_VARIANCE = 1e-9  # of a component, as a share of all; below it lies rounding


class RidgeCox(BaseEstimator):
    """Cox's model with a ridge penalty and Efron's rule for ties, for scaled numbers.

    A ridge is the same in any rotation of the columns, so it is fitted on principal components, however many genes
    there are. `predict` gives the log hazard relative to the mean training row.
    """

    def fit(self, X: np.ndarray, y: Any) -> Self:
        values, total = SurvivalTarget.learn(y)[1], X.var(axis=0).sum()
        self.centre_, self.coef_ = X.mean(axis=0), np.zeros(X.shape[1])
        if not total:
            return self
        axes, spreads = principal_axes(X - self.centre_)
        table = pd.DataFrame((X - self.centre_) @ axes / spreads).assign(time=values[:, 0], event=values[:, 1])
        # lifelines penalises the slopes of z scores, and once for each row.
        penalties = total / RISK_VARIANCE / spreads**2 / len(X)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # they are of unpenalised fits
            slopes = CoxPHFitter(penalizer=penalties).fit(table, "time", "event").params_.to_numpy()
        self.coef_ = axes @ (slopes / spreads)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre_) @ self.coef_


def principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(C, M) and their deviations, from the products along the table's shorter side."""
    is_wide = centred.shape[1] > len(centred)
    short = (centred if is_wide else centred.T).astype(float)
    squares, vectors = np.linalg.eigh(short @ short.T)
    kept = np.flatnonzero(squares > LEAST_VARIANCE * squares.sum())[-MOST_COMPONENTS:]
    axes = short.T @ vectors[:, kept] / np.sqrt(squares[kept]) if is_wide else vectors[:, kept]
    return axes, np.sqrt(squares[kept] / (len(centred) - 1))
