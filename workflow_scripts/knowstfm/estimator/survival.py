"""KnowsTFMSurvival."""

import warnings
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.estimator.inputs import as_pandas, check_row_order
from knowstfm.targets.survival import SurvivalTarget
from knowstfm.targets.survival_statistics import survival_curves


@dataclass(frozen=True)
class SurvivalCurve:
    """A step function of time. It is 1 before the first of the times `x`, and `y` from each of them on."""

    x: np.ndarray
    y: np.ndarray

    def __call__(self, times: ArrayLike) -> np.ndarray:
        return np.append(1.0, self.y)[self.x.searchsorted(np.asarray(times), side="right")]


class KnowsTFMSurvival(KnowsTFMEstimator):
    """A pretrained in-context model of the time to an event, which may be right-censored.

    y is a structured array of an event and a time, as in scikit-survival, or a data frame with the columns `event`
    and `time`. The event is True or 1 where it was seen, and False or 0 where follow-up ended without it.

    It has the input, limits, parameters and attributes of `KnowsTFMClassifier`, apart from `class_weight` and
    `classes_`. In `evidence`, a positive effect means that the column rises with the risk.

    Examples
    --------
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> genes = rng.normal(size=(80, 5))
    >>> months = rng.exponential(24 * np.exp(-2 * genes[:, 0]))
    >>> outcome = pd.DataFrame({"time": months.clip(max=60), "event": months < 60})
    >>> model = KnowsTFMSurvival().fit(genes[:60], outcome[:60])
    >>> model.score(genes[60:], outcome[60:]) > 0.7
    True
    >>> model.predict_survival(genes[60:], times=[12, 24, 36]).shape
    (20, 3)
    """

    _target_type = SurvivalTarget

    @property
    def label_names_(self) -> tuple[str, ...]:
        """The names that y had for the event and the time."""
        return cast(SurvivalTarget, self.target_).fields

    @property
    def unique_times_(self) -> np.ndarray:
        """The training rows' times, in order."""
        check_is_fitted(self)
        return np.unique(self._table.training.labels[:, 0])

    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk, as a log relative hazard: the higher, the sooner the event. It depends on that row alone.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            A data frame's columns may come in any order.

        Returns
        -------
        array of shape (samples,)
        """
        return self._outputs(X)[:, 0]

    def predict_survival(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Each row's chance of being without the event at each time, if hazards are proportional.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
        times : number or array-like of shape (times,)
            In the unit of the training times. Past the longest of those, the curves stay level, with a warning.

        Returns
        -------
        array of shape (samples, times), or (samples,) for a number
        """
        asked, longest = np.asarray(times), self.unique_times_[-1]
        if asked.dtype.kind not in "iuf" or asked.ndim > 1 or not (asked >= 0).all():
            raise ValueError(f"times must be a number or a list of numbers, each 0 or more, not {times!r}.")
        if (asked > longest).any():
            warnings.warn(
                f"No training sample was followed past {longest:g}, so the survival given for {asked.max():g} is that "
                f"at {longest:g}. Are the times in the unit of training?",
                stacklevel=2,
            )
        # A model is too sure of the rows that it was given, and their risks would spread wider than new rows' do.
        known_risks = self._predictor.left_out_outputs()[:, 0].double().cpu().numpy()
        curves = survival_curves(self.predict(X), np.atleast_1d(asked), known_risks, self._table.training.labels)
        return curves if asked.ndim else curves[:, 0]

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """`predict_survival` in the form that scikit-survival's scorers ask for.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
        return_array : bool
            Give the curves' values at `unique_times_`.

        Returns
        -------
        array of shape (samples,) of functions of time, or of shape (samples, times)
        """
        times = self.unique_times_
        curves = self.predict_survival(X, times)
        return curves if return_array else np.array([SurvivalCurve(times, curve) for curve in curves])

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C: the share of the pairs with a known order in y that the risks of X put in that order."""
        risks, (target, values) = self.predict(X), SurvivalTarget.learn(as_pandas(y))
        if len(risks) != len(values):
            raise ValueError(f"X has {len(risks):,} rows, but y has {len(values):,} labels.")
        check_row_order(X, y)
        return target.score(risks[None], values).value
