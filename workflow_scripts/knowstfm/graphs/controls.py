"""Graphs without knowledge in them, to tell what a graph's content adds to its sparsity (appendices D.3 and F.1).

The third control, a shuffled gene-to-node map, is `GraphIndex.shuffled`.
"""

import numpy as np
from scipy import sparse


def density(graph: sparse.sparray) -> float:
    """The share of column pairs that a symmetric (C, C) graph links."""
    columns = graph.shape[0]
    return 2 * sparse.triu(graph, k=1).count_nonzero() / max(columns * (columns - 1), 1)


def random_graph(columns: int, density: float, seed: int) -> sparse.csr_array:
    """(C, C), with exactly that share of the pairs linked, at random.

    One seed ranks the pairs in one order, so folds whose densities differ a little get nearly the same graph.

    Examples
    --------
    >>> float(density(random_graph(columns=5, density=0.3, seed=0)))
    0.3
    """
    if not 0 <= density <= 1:
        raise ValueError(f"density={density!r} is not a share between 0 and 1.")
    pairs = columns * (columns - 1) // 2
    wanted, rng = round(density * pairs), np.random.default_rng(seed)
    drawn = first = np.empty(0, dtype=np.int64)
    while len(first) < wanted:  # pairs in order of first appearance, which needs no list of all pairs
        drawn = np.concatenate([drawn, rng.integers(pairs, size=max(len(drawn), 1024))])
        first = np.sort(np.unique(drawn, return_index=True)[1])
    chosen = drawn[first[:wanted]]
    row = ((1 + np.sqrt(1 + 8 * chosen)) // 2).astype(np.int64)  # pair k of the lower triangle, row by row
    lower = sparse.csr_array(
        (np.ones(wanted, np.float32), (row, chosen - row * (row - 1) // 2)), shape=(columns, columns)
    )
    return sparse.csr_array(lower + lower.T)


def diagonal_graph(columns: int) -> sparse.csr_array:
    """No links: under a hard slot, each column attends only to itself and the label.

    Examples
    --------
    >>> diagonal_graph(3).nnz
    0
    """
    return sparse.csr_array((columns, columns), dtype=np.float32)
