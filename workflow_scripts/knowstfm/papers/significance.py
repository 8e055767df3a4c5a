"""Families of tests and ranks over data sets, and the words for them in both papers' tables."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from knowstfm.evaluation.comparisons import DIGITS, LEVEL, Judgement, judge_interval
from knowstfm.io.messages import needs_extra


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's correction for a family of tests, in the order given."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1.0)


def judge_test(low: float, high: float, margin: float, p: float) -> Judgement:
    """`judge_interval` for one of several tests: better and worse also need the corrected `p` to be significant."""
    verdict = judge_interval(low, high, margin)
    return verdict if verdict == "tie" or p < LEVEL else "inconclusive"


def verdict_rule(margin: float, interval: str = "its", also: str = "") -> str:
    """`judge_test` in words."""
    return (
        f"A tie has {interval} whole interval within ±{margin:g}. Otherwise, better and worse need {also}p < {LEVEL}, "
        "and the rest is inconclusive."
    )


def smallest_p(count: int) -> float:
    """What Wilcoxon's test gives when all of `count` pairs point the same way."""
    return 2 / 2**count


def stars(p: float) -> str:
    return "***" if p < 0.001 else "**" if p < 0.01 else "*" if p < LEVEL else "ns"


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Each column's mean rank over the rows (data sets), 1 for the highest score.

    These are autorank's ranks. It takes no fewer than five data sets and three methods, so pandas ranks smaller tables.
    """
    scores = scores.round(DIGITS)
    if len(scores) < 5 or scores.shape[1] < 3:
        return scores.rank(axis=1, ascending=False).mean()
    with needs_extra("papers", "Ranking methods"):
        from autorank import autorank

    return autorank(scores, alpha=LEVEL, force_mode="nonparametric").rankdf["meanrank"][scores.columns]
