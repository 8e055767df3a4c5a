"""Each column's contribution to one row's score. Shapes: N rows, C columns, K classes.

The score is the log odds of the predicted class, the predicted number, or the risk. The contributions are integrated
gradients along the way from the average training row to the row, so they add up to the difference of the two scores.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from scipy.special import logsumexp, softmax

from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.reader import Reading
from knowstfm.models.backbone import Predictor
from knowstfm.models.task import with_gradients

BASELINE = "(baseline)"
STEPS = 4  # of the midpoint rule
CELLS_AT_ONCE, MOST_ROWS_AT_ONCE = 1_500_000, 100
ROUNDING = 1e-4  # of a score


def explain_readings(
    fitted: FittedTable, readings: Iterable[Reading], ids: pd.Index, log_weights: np.ndarray | None, baseline: bool
) -> pd.DataFrame:
    """`log_weights` (K,) are what a classifier adds to its outputs, and None for another endpoint."""
    shares, (start, end) = np.zeros((len(ids), len(fitted.columns))), np.zeros((2, len(ids)))
    for reading in readings:
        if reading.predictor is None:
            outputs = np.tile(fitted.uninformed_outputs(), (len(reading.members), 1))
            start[reading.members] = end[reading.members] = Score(outputs, log_weights)(outputs)[0]
            continue
        columns, categorical = fitted.kept[reading.columns], fitted.training.categorical[reading.columns]
        at_once = np.clip(CELLS_AT_ONCE // len(columns), 1, MOST_ROWS_AT_ONCE)
        for first in range(0, len(reading.members), at_once):
            members, rows = reading.members[first : first + at_once], reading.rows[first : first + at_once]
            found = _along_the_way(reading.predictor, rows, categorical, log_weights)
            shares[np.ix_(members, columns)], start[members], end[members] = found
    return as_contributions(shares, start, end, ids, fitted.columns, baseline)


def as_contributions(
    shares: np.ndarray, start: np.ndarray, end: np.ndarray, ids: pd.Index, columns: pd.Index, baseline: bool
) -> pd.DataFrame:
    """The (N, C) `shares`, made to add up to `end` - `start`. What they miss is spread in proportion to their sizes."""
    sizes = np.abs(shares).sum(axis=1)
    missed = np.divide(end - start - shares.sum(axis=1), sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    table = pd.DataFrame(shares + np.abs(shares) * missed[:, None], ids, columns, copy=False)
    if baseline:
        table.insert(0, BASELINE, np.where(sizes > 0, start, end))
    return table


def log_odds(logits: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of one class for each row, (N,), and its slopes in the (N, K) logits."""
    own = np.eye(logits.shape[1], dtype=bool)[classes]
    others = np.where(own, -np.inf, logits)
    return logits[own] - logsumexp(others, axis=1), own - softmax(others, axis=1)


class Score:
    """What is explained of some rows, whose `outputs` settle the classes that are predicted."""

    def __init__(self, outputs: np.ndarray, log_weights: np.ndarray | None) -> None:
        self.log_weights = log_weights
        self.classes = None if log_weights is None else (outputs + log_weights).argmax(axis=1)

    def __call__(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of any outputs, and their slopes in those."""
        if self.classes is None:
            return outputs[:, 0], np.eye(outputs.shape[1])[[0] * len(outputs)]
        return log_odds(outputs + self.log_weights, self.classes)


@with_gradients()
def _along_the_way(
    predictor: Predictor, rows: np.ndarray, categorical: np.ndarray, log_weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns' shares, the average row's scores and the rows' own."""
    query = torch.tensor(rows).to(predictor.task.support)[None]
    score = Score(outputs := _numbers(predictor.outputs(rows)), log_weights)
    shares = np.zeros(rows.shape)
    for step in range(STEPS):
        emphasis = torch.full_like(query[0], (step + 0.5) / STEPS, requires_grad=True)
        partway = predictor.emphasised_outputs(query, emphasis)
        slopes = torch.from_numpy(score(_numbers(partway))[1]).to(partway)
        shares += _numbers(torch.autograd.grad(partway, emphasis, slopes)[0]) / STEPS

    @torch.no_grad()
    def unemphasised(hidden: np.ndarray) -> np.ndarray:
        blanked = query.masked_fill(torch.from_numpy(hidden).to(query.device), torch.nan)
        return score(_numbers(predictor.emphasised_outputs(blanked, torch.zeros_like(query[0]))))[0]

    # A rare category is matched as it is, with no way from the average to it. It gets what hiding it takes away.
    start = unemphasised(np.ones_like(categorical))
    if categorical.any() and np.abs((shown := unemphasised(~categorical)) - start).max() > ROUNDING:
        for column in np.flatnonzero(categorical):
            shares[:, column] += shown - unemphasised(np.arange(len(categorical)) == column)
    return shares, start, score(outputs)[0]


def _numbers(values: torch.Tensor) -> np.ndarray:
    return values.detach().double().cpu().numpy()
