"""KnowsTFMRegressor."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import RegressorMixin

from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.estimator.inputs import check_row_order
from knowstfm.targets.continuous import DEGREES_OF_FREEDOM, ContinuousTarget


class KnowsTFMRegressor(RegressorMixin, KnowsTFMEstimator):
    """A pretrained in-context model of a number, for few rows and many named columns.

    It has the input, limits, parameters and attributes of `KnowsTFMClassifier`, apart from `class_weight` and
    `classes_`. In `evidence`, a positive effect means that the column rises with y.

    Examples
    --------
    >>> genes = np.random.default_rng(0).normal(size=(60, 5))
    >>> age = 50 + 10 * genes[:, 0]
    >>> model = KnowsTFMRegressor().fit(genes[:40], age[:40])
    >>> model.score(genes[40:], age[40:]) > 0.5
    True
    >>> model.predict_interval(genes[40:], coverage=0.9).shape
    (20, 2)
    """

    _target_type = ContinuousTarget

    def predict(self, X: Any) -> np.ndarray:
        """The expected value for each row. It depends on that row alone.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            A data frame's columns may come in any order.

        Returns
        -------
        array of shape (samples,)
        """
        return self._outputs(X)[:, 0]

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """The range in which each row's value should lie. Its middle is what `predict` gives.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
        coverage : float
            The share of new values that should fall inside their ranges.

        Returns
        -------
        array of shape (samples, 2)
            The lower and the upper end.
        """
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(f"coverage must be a share between 0 and 1, such as 0.9, not {coverage!r}.")
        mean, log_scale = self._outputs(X).T
        half = stats.t.ppf((1 + coverage) / 2, DEGREES_OF_FREEDOM) * np.exp(log_scale)
        return np.column_stack([mean - half, mean + half])

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R squared: the share of the variance of y that the predictions for X explain."""
        check_row_order(X, y)
        return super().score(X, y, sample_weight)
