"""ROC AUC under many resamplings of the rows at once, which is what makes the paired bootstrap cheap."""

import numpy as np


def resampled_auc(labels: np.ndarray, probabilities: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One AUC per row of `counts` (resamples, R), which says how often each table row was drawn.

    Beyond two classes it is the mean of one against the rest, over the classes that the resample holds.
    """
    classes = probabilities.shape[1]
    areas = []
    for label in range(classes) if classes > 2 else [1]:
        order = probabilities[:, label].argsort()
        ties = np.unique(probabilities[order, label], return_index=True)[1]
        drawn, inside = counts[:, order], labels[order] == label
        positive, negative = (np.add.reduceat(drawn * side, ties, axis=1) for side in (inside, ~inside))
        beaten = negative.cumsum(1) - negative / 2
        areas.append(np.ma.divide((positive * beaten).sum(1), positive.sum(1) * negative.sum(1)))
    return np.ma.stack(areas).mean(0).filled(np.nan)


def auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    return float(resampled_auc(labels, probabilities, np.ones((1, len(labels))))[0])
