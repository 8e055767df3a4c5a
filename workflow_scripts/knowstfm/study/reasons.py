"""The table that `predict --explain` writes: for each sample, the features that moved its prediction most."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.cohort.outcome import CLASSES
from knowstfm.estimator.explanation import BASELINE

OTHERS = "(all other features)"
CELLS_AT_ONCE = 5_000_000


def top_reasons(model: Any, rows: pd.DataFrame, count: int) -> Iterator[pd.DataFrame]:
    """For each row: the baseline, its `count` largest contributions for or against, and the sum of the others."""
    step = max(CELLS_AT_ONCE // rows.shape[1], 1)
    for first in range(0, len(rows), step):
        some = rows.iloc[first : first + step]
        table = model.explain(some, baseline=True)
        names, values = table.columns[1:], some.reindex(columns=table.columns[1:]).to_numpy()
        for sample, (start, *shares), own in zip(some.index, table.to_numpy().tolist(), values, strict=True):
            top = np.argsort(-np.abs(shares), kind="stable")[: min(count, np.count_nonzero(shares))]
            lines = [(BASELINE, None, start), *((names[at], own[at], shares[at]) for at in top)]
            if np.count_nonzero(shares) > count:
                lines.append((OTHERS, None, np.delete(shares, top).sum()))
            yield pd.DataFrame(lines, columns=["feature", "value", "contribution"]).assign(sample=sample)


def reasons_table(predictions: pd.DataFrame, reasons: pd.DataFrame, kind: str) -> pd.DataFrame:
    """In the order of the `predictions`, and with the score that each sample's contributions add up to."""
    table = predictions.iloc[:, :2]
    if kind == CLASSES:
        table = table.assign(log_odds=table["sample"].map(reasons.groupby("sample")["contribution"].sum()))
    values = reasons["value"].map(lambda value: round(value, 6) if isinstance(value, float) else value)
    return table.merge(reasons.assign(value=values), on="sample")
