"""Scores of class probabilities. Shapes: P repeats, N samples, K classes.

Means over classes take those that occur among the answers, because a small fold may lack one.
"""

import numpy as np

from knowstfm.targets.base import Estimate


def balanced_accuracy(probabilities: np.ndarray, codes: np.ndarray) -> Estimate:
    """The mean of the classes' recalls, from (P, N, K) probabilities."""
    right = (probabilities.argmax(axis=-1) == codes).mean(axis=0)
    return Estimate.mean_of([Estimate.mean_within(right, codes == code) for code in np.unique(codes)])


def roc_auc(probabilities: np.ndarray, codes: np.ndarray) -> Estimate:
    """The mean area of each class against the rest, from (P, N, K). The shares are DeLong's placement values."""
    if len(np.unique(codes)) < 2:
        return Estimate(np.nan, np.zeros(len(codes)))
    areas = []
    for repeat in probabilities:
        for code in np.unique(codes):
            inside = codes == code
            level, positives, negatives = _tally(repeat[:, code], inside, np.ones((1, len(codes))))
            beaten, beating = _below(negatives)[0, level] / (~inside).sum(), _below(positives)[0, level] / inside.sum()
            positive, negative = Estimate.mean_within(beaten, inside), Estimate.mean_within(1 - beating, ~inside)
            areas.append(Estimate(positive.value, positive.shares + negative.shares))
    return Estimate.mean_of(areas)


def resampled_auc(probabilities: np.ndarray, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`roc_auc` of (N, K) probabilities for each row of `counts` (resamples, N): how often each sample was drawn."""
    areas = []
    for code in range(probabilities.shape[1]) if probabilities.shape[1] > 2 else [1]:
        _, positives, negatives = _tally(probabilities[:, code], codes == code, counts)
        areas.append(np.ma.divide((positives * _below(negatives)).sum(1), positives.sum(1) * negatives.sum(1)))
    return np.ma.stack(areas).mean(0).filled(np.nan)


def log_loss(probabilities: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, floor: float) -> float:
    """From (P, N, K) probabilities, of which none counts as less than `floor`. Lower is better."""
    losses = -np.log(probabilities[:, np.arange(len(codes)), codes].clip(min=floor)).mean(axis=0)
    return float(np.average(losses, weights=weights))


def without_prior(probabilities: np.ndarray, training_codes: np.ndarray) -> np.ndarray:
    """With the training classes' sizes divided out, so that the likeliest class favours no large one."""
    evidence = probabilities / np.bincount(training_codes)
    return evidence / evidence.sum(axis=-1, keepdims=True)


def fold_scores(
    probabilities: np.ndarray, codes: np.ndarray, training_codes: np.ndarray, floor: float = np.finfo(float).eps
) -> dict[str, float]:
    """The columns of a score file, from one fold's (N, K) probabilities."""
    once = probabilities[None]
    return {
        "balanced_accuracy": balanced_accuracy(once, codes).value,
        "roc_auc": roc_auc(once, codes).value,
        "log_loss": log_loss(once, codes, None, floor),
        "prior_free_accuracy": balanced_accuracy(without_prior(once, training_codes), codes).value,
    }


def _tally(scores: np.ndarray, inside: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's level among the sorted scores, and the drawn samples of each side at each level."""
    order = scores.argsort()
    levels, starts = np.unique(scores[order], return_index=True)
    positives, negatives = (np.add.reduceat((counts * side)[:, order], starts, axis=1) for side in (inside, ~inside))
    return levels.searchsorted(scores), positives, negatives


def _below(tally: np.ndarray) -> np.ndarray:
    """How many lie under each level, with half of those at it."""
    return tally.cumsum(axis=1) - tally / 2
