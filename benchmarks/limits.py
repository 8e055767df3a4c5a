"""CPU seconds and peak memory of the estimator on a large sparse matrix of simulated counts, under a 6 GB cap."""

import resource

import numpy as np
from knowstfm import KnowsTFMClassifier
from scipy import sparse
from timing import seconds

CELLS, GENES, DENSITY, NEW_CELLS = 9_000, 33_000, 0.05, 1_000
CAP = 6 * 2**30  # bytes of address space


def sparse_logs(cells: int) -> tuple[sparse.csr_array, np.ndarray]:
    """The values and their labels."""
    rng, labels, blocks = np.random.default_rng(0), np.arange(cells) % 2, []
    for some in np.array_split(labels, 50):
        shares = DENSITY * (1 + 4 * np.outer(some, np.arange(GENES) < 100))
        blocks.append(sparse.csr_array(np.log(2) * (rng.random(shares.shape, np.float32) < shares)))
    return sparse.vstack(blocks), labels


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    (logs, labels), model = sparse_logs(CELLS + NEW_CELLS), KnowsTFMClassifier()
    fitting = seconds(lambda: model.fit(logs[:CELLS], labels[:CELLS]))
    predicting = seconds(lambda: print(f"Accuracy {model.score(logs[CELLS:], labels[CELLS:]):.3f}"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Sparse {CELLS:,} x {GENES:,}: fit {fitting} s, predict {NEW_CELLS:,} rows {predicting} s, {peak:.1f} GB")
