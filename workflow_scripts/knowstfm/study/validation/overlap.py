"""Recognising the training samples among new ones by their values, since a saved model holds no ids.

A sample is the same if it lies much nearer to a training sample than training samples do to one another. That is
asked of several views of the values, each of which one kind of reprocessing leaves unchanged.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

_WIDE = 30  # columns: from here on, no two patients are nearly equal by chance
_MOST_COLUMNS = 4000  # evenly spaced ones stand for all
_NEARER = 0.45  # the distance to a copy, as a share of the usual distance to the nearest other sample
_NEARER_IN_RESIDUALS, _VERY_WIDE = 0.6, 100  # without the leading axes, different samples lie more evenly apart
_REPLICATES = 3  # a training sample may have this many near copies of its own
_CHANCE = 0.01
_FEWEST_TO_STANDARDISE = 3
_BATCH_AXES = (1, 4)  # enough for two batches, and for five
_SAMPLES_PER_AXIS = 6
_LEAST_SPREAD = 0.01  # of a z score


def seen_in_training(training: pd.DataFrame, new: pd.DataFrame, batches: np.ndarray) -> np.ndarray | None:
    """Which new samples were in training, or None if the columns are too few and coarse to tell.

    Both frames have the same columns. `batches` holds a code for each new sample.
    """
    both = pd.concat([training, new], ignore_index=True).iloc[:, :: -(-training.shape[1] // _MOST_COLUMNS)]
    codes = {name: pd.factorize(column)[0] for name, column in both.select_dtypes(exclude=np.number).items()}
    known, fresh = np.split(both.assign(**codes).to_numpy(float), [len(training)])
    varying = np.fmin.reduce(known) < np.fmax.reduce(known)
    known, fresh, columns = known[:, varying], fresh[:, varying], int(varying.sum())
    if not columns:
        return None
    # Among few columns, a near neighbour is a common accident.
    nearer = _NEARER if columns >= _WIDE else min(_NEARER, (_CHANCE / len(fresh)) ** (2 / columns))
    scores = _z_scores(fresh, batches)
    found = np.any([_have_copies(*view, nearer) for view in _views(known, fresh, scores)], axis=0)
    for axes in _BATCH_AXES:  # either cohort may pool several studies, of which one is in both
        if min(len(known), len(fresh)) >= _SAMPLES_PER_AXIS * axes and columns >= _WIDE:
            view = _without_leading_axes(_standardised(known, known), scores, axes)
            found |= _have_copies(*view, _NEARER_IN_RESIDUALS if columns >= _VERY_WIDE else nearer)
    if columns < _WIDE and (luck := _chance_of_a_twin(known)) * len(fresh) > _CHANCE:
        return found if stats.binom.sf(found.sum() - 1, len(fresh), luck) < _CHANCE else None
    return found


def _views(known: np.ndarray, fresh: np.ndarray, scores: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    yield _standardised(known, known), _standardised(fresh, known)
    if known.shape[1] >= _WIDE:  # another logarithm, or another normalisation of each sample
        ranks, fresh_ranks = (pd.DataFrame(each).rank(axis=1, pct=True).to_numpy() for each in (known, fresh))
        yield _directions(ranks - _means(ranks)), _directions(fresh_ranks - _means(ranks))
    own = _standardised(known, known)  # z scores, batch correction, or other units
    yield (_directions(own), _directions(scores)) if known.shape[1] >= _WIDE else (own, scores)


def _z_scores(values: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Within each batch. They are 0 where it is too small to have any."""
    scores = np.zeros(values.shape)
    for members in np.unique(batches)[:, None] == batches:
        if members.sum() >= _FEWEST_TO_STANDARDISE:
            scores[members] = _standardised(values[members], values[members])
    return scores


def _without_leading_axes(known: np.ndarray, fresh: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Both without either's first principal components, each scaled by the spread that is left in it."""
    scaled, axes = [], []
    for values in (known, fresh):
        left, sizes, right = randomized_svd(values, count, random_state=0)
        spread = (values - left * sizes @ right).std(axis=0).clip(min=_LEAST_SPREAD)
        scaled.append(values / spread)
        axes.append(right / spread)
    basis = np.linalg.qr(np.vstack(axes).T)[0]
    known, fresh = (_directions(values - values @ basis @ basis.T) for values in scaled)
    return known, fresh


def _have_copies(known: np.ndarray, fresh: np.ndarray, nearer: float) -> np.ndarray:
    neighbours = NearestNeighbors(n_neighbors=_REPLICATES + 1, algorithm="brute").fit(known)
    among_known, (distances, nearest) = neighbours.kneighbors()[0], neighbours.kneighbors(fresh)
    # In a tight cluster, such as healthy tissue, all are near: there the nearest sample's own neighbours decide.
    usual = np.minimum(np.median(among_known[:, _REPLICATES]), among_known[nearest[:, 0], _REPLICATES])
    is_copy = distances[:, 0] < nearer * np.minimum(usual, distances[:, _REPLICATES]) + 1e-5
    return is_copy & fresh.any(axis=1)


def _chance_of_a_twin(known: np.ndarray) -> float:
    """That another patient has exactly the values of some training sample."""
    table = pd.DataFrame(known)
    agreement = [np.sum(column.value_counts(normalize=True, dropna=False) ** 2) for _, column in table.items()]
    return float(max(-np.expm1(-len(known) * np.prod(agreement)), table.duplicated(keep=False).mean()))


def _means(values: np.ndarray) -> np.ndarray:
    return np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0).clip(min=1)


def _standardised(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """With gaps at the mean."""
    centre = _means(reference)
    return np.nan_to_num((values - centre) / np.sqrt(_means((reference - centre) ** 2)).clip(min=1e-12))


def _directions(values: np.ndarray) -> np.ndarray:
    """Rows of length 1, whose distances measure their correlation."""
    centred = values - _means(values.T)[:, None]
    values = np.nan_to_num(centred)
    return values / np.linalg.norm(values, axis=1, keepdims=True).clip(min=1e-12)
