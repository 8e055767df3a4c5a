"""Which new rows are unlike all training rows, so that a prediction for them has nothing to go on."""

from dataclasses import replace

import numpy as np
from sklearn.neighbors import NearestNeighbors

from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.reader import Reader
from knowstfm.features.likeness import Likeness
from knowstfm.features.platforms import TINY, column_means, deviations

MOST_ROWS, MOST_COLUMNS = 2000, 2000  # evenly spaced ones stand for all
USUAL_SHARE, MARGIN = 0.99, 1.5  # a new row may lie so many times as far out as this share of the training rows do
LEAST_DISTANCE = 2  # in standard deviations; a dense table would otherwise flag every small step aside
LEAST_SCATTER = 0.05  # of `Likeness`; among very even profiles, a difference can be sure and still too small to matter
CATEGORY_DISTANCE = 1  # between two categories, in the same unit


def unlike_rows(fitted: FittedTable, reader: Reader, rows: np.ndarray) -> np.ndarray:
    """(N,) bool, for rows of the kept columns. Each is judged by itself, as the `reader` of the model aligns it.

    A profile of genes is judged by its typical gene, since any single one may rightly move far. The other columns are
    judged by the nearest training row.
    """
    known = (fitted if reader.bridge is None else fitted.bridged()[1]).training.rows
    rows = fitted.without_batches(rows) if reader.alignment is None else reader.read(rows).rows
    profile, unlike = fitted.genes & fitted.is_profile, np.zeros(len(rows), bool)
    if profile.any():
        likeness = Likeness.fit(known[:, profile], fitted.strata)
        unlike |= ~replace(likeness, scatter=likeness.scatter.clip(min=LEAST_SCATTER)).alike(rows[:, profile])
    if len(others := np.flatnonzero(~profile)):
        others = others[:: -(-len(others) // MOST_COLUMNS)]
        unlike |= _have_no_neighbour(known[:, others], rows[:, others], fitted.training.categorical[others])
    return unlike


def _have_no_neighbour(known: np.ndarray, rows: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    centre, spread = column_means(known), deviations(known)[1]

    def placed(values: np.ndarray) -> np.ndarray:
        """A gap lies at the mean, and a category is the commonest one or not."""
        scores = (values - centre) / np.where(spread > TINY, spread, np.inf)
        return np.nan_to_num(np.where(categorical, CATEGORY_DISTANCE * (values > 0), scores))

    neighbours = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(placed(known))
    # The nearest to a training row is itself.
    among_known = neighbours.kneighbors(placed(known[:: -(-len(known) // MOST_ROWS)]), 2)[0][:, 1]
    limit = max(MARGIN * np.quantile(among_known, USUAL_SHARE), LEAST_DISTANCE)
    return neighbours.kneighbors(placed(rows))[0][:, 0] > limit
