"""Statistics of right-censored times. `values` are (N, 2): the time, and 1 for an event. P counts repeats."""

import numpy as np

from knowstfm.targets.base import Estimate

PAIRS_AT_ONCE = 2_000_000
BISECTIONS = 50
MAX_LOG_HAZARD = 30  # beyond it, a chance of survival is 0 or 1 to twelve digits


def concordance(risks: np.ndarray, values: np.ndarray) -> Estimate:
    """Harrell's C of (P, N) risks, with each sample's share of its error. NaN if no pair can be ordered.

    A pair counts if one sample is known to have outlasted the other's event, as one censored at that very time has.
    Equal risks count as half right.

    >>> concordance(np.array([[3, 2, 2, 1]]), np.array([[1, 1], [2, 1], [2, 0], [5, 0]])).value
    0.9
    """
    times, events = values[:, 0], values[:, 1] > 0
    right, pairs = np.zeros(len(values)), np.zeros(len(values))  # of the pairs that each sample is in
    for first in np.array_split(np.flatnonzero(events), -(-(len(values) ** 2) // PAIRS_AT_ONCE)):
        outlasted = (times > times[first, None]) | ((times == times[first, None]) & ~events)
        leads = sum(np.sign(repeat[first, None] - repeat) for repeat in risks) / len(risks)
        for total, counted in ((right, outlasted * (1 + leads) / 2), (pairs, outlasted)):
            total[first] += counted.sum(axis=1)
            total += counted.sum(axis=0)
    if not pairs.any():
        return Estimate(np.nan, pairs)
    value = right.sum() / pairs.sum()
    return Estimate(float(value), (right - value * pairs) / (pairs.sum() / 2))


def kaplan_meier(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The share that outlasts each of `times`. After the last sample's time it stays as it is.

    >>> kaplan_meier(np.array([[1, 1], [2, 0], [3, 1], [4, 0]]), np.array([0, 1, 3, 9])).round(3)
    array([1.   , 0.75 , 0.375, 0.375])
    """
    from scipy import stats

    return stats.ecdf(stats.CensoredData.right_censored(values[:, 0], values[:, 1] == 0)).sf.evaluate(times)


def survival_curves(risks: np.ndarray, times: np.ndarray, known_risks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(risks, times): the chance of outlasting each time, under proportional hazards.

    The baseline hazard is the one at which the mean curve of the training samples, whose log relative hazards are
    `known_risks`, is their Kaplan-Meier curve.
    """
    shares, level = np.unique(kaplan_meier(values, times), return_inverse=True)
    low, high = (np.full(len(shares), end) for end in (-MAX_LOG_HAZARD, MAX_LOG_HAZARD))
    centre = np.median(known_risks)
    for _ in range(BISECTIONS):
        log_hazard = (low + high) / 2
        too_low = _outlasting(known_risks - centre, log_hazard).mean(axis=0) > shares
        low, high = np.where(too_low, log_hazard, low), np.where(too_low, high, log_hazard)
    return np.where(np.isin(shares, (0, 1)), shares, _outlasting(risks - centre, log_hazard))[:, level]


def _outlasting(risks: np.ndarray, log_hazard: np.ndarray) -> np.ndarray:
    return np.exp(-np.exp((risks[:, None] + log_hazard).clip(max=MAX_LOG_HAZARD)))
