"""The paper's column selection (appendix C.1): a forest's best columns, and others drawn at random."""

import numpy as np
from numpy.typing import NDArray


def rank_by_forest(rows: NDArray, labels: NDArray, seed: int, trees: int, depth: int) -> NDArray[np.int64]:
    """Column indices by falling Gini importance. Give it training rows only."""
    from sklearn.ensemble import RandomForestClassifier  # here, so that jobs which only read splits start sooner

    forest = RandomForestClassifier(trees, max_depth=depth, random_state=seed).fit(rows, labels)
    # On a small panel most columns are never split on. Their order is drawn, so that the alphabet cannot decide it.
    order = np.random.default_rng(seed).permutation(rows.shape[1])
    return order[np.argsort(-forest.feature_importances_[order], kind="stable")]


def pick_columns(ranking: NDArray[np.int64], top: int, random: int, seed: int) -> NDArray[np.int64]:
    """The `top` best columns and `random` of the others, in the table's order, which does not tell them apart."""
    others = np.sort(ranking[top:])  # sorted, so that with top = 0 the draw owes nothing to the labels
    drawn = np.random.default_rng([seed, top]).permutation(others)[:random]
    return np.sort(np.concatenate([ranking[:top], drawn]))
