"""The graph's pathways among the genes that follow the outcome most closely.

The genes are ranked one by one, and not by the model, which has read the graph and may favour its pathways. Genes of a
pathway rise and fall together, so they also reach the top together by chance, which the usual hypergeometric test
ignores. The ranking is therefore redone on permuted labels (Westfall and Young's smallest p).

Shapes: N samples, C genes, G pathways, L labellings (the real one first), K classes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.stats import false_discovery_control, hypergeom

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.features.platforms import column_means
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.scoring import Scoring, permuted_outcomes

PERMUTATIONS = 199
SMALLEST, LARGEST = 5, 500  # measured genes of a pathway that is tested
_MOST_TOP, _TOP_SHARE = 200, 0.1  # of the genes, which count as the top
_RELATIONS = ("pathway", "set")  # as PrimeKG's reader and that of gene sets call them
_BLOCK = 2000  # genes at a time, so that a large cohort is never copied whole


@dataclass(frozen=True)
class Enrichment:
    pathways: pd.DataFrame  # a row for each that was tested, best first
    top: pd.Index  # the genes, best first
    background: int
    sizes: tuple[int, int] = (SMALLEST, LARGEST)
    permutations: int = PERMUTATIONS

    @property
    def holding(self) -> pd.DataFrame:
        return self.pathways[self.pathways["p_permuted"] <= LEVEL]

    @property
    def doubtful(self) -> pd.DataFrame:
        """Those that only the usual test finds."""
        return self.pathways[(self.pathways["q"] <= LEVEL) & (self.pathways["p_permuted"] > LEVEL)]


def find_pathways(cohort: Cohort, scoring: Scoring, graph: GraphIndex, seed: int) -> Enrichment | None:
    """None if the graph has no pathway of a size to test."""
    relation = next((name for name in _RELATIONS if name in graph.groups), None)
    numbers = cohort.features.select_dtypes(np.number)
    if relation is None or numbers.empty:
        return None
    is_gene = ~numbers.columns.isin([*cohort.covariates, *cohort.measurement.covariates])
    closeness = _closeness(numbers, scoring, np.random.default_rng(seed))
    measured = is_gene & closeness.any(axis=0)  # a gene that never varies could never reach the top
    genes, closeness = numbers.columns[measured], closeness[:, measured]
    names, members = graph.members(relation, genes)
    sizes = members.sum(axis=0)
    tested = np.flatnonzero((sizes >= SMALLEST) & (sizes <= LARGEST) & (sizes < len(genes)))
    if not len(tested):
        return None
    members, sizes = members[:, tested].astype(np.float32), sizes[tested]

    count = int(np.clip(_TOP_SHARE * len(genes), SMALLEST, _MOST_TOP))
    is_top = np.zeros(closeness.shape, np.float32)
    np.put_along_axis(is_top, np.argpartition(-closeness, count - 1)[:, :count], 1, axis=1)
    hits = (is_top @ members).astype(int)  # (L, G)
    p = _tails(hits, sizes, count, len(genes))
    top = np.flatnonzero(is_top[0])[np.argsort(-closeness[0, is_top[0] > 0], kind="stable")]
    table = pd.DataFrame(
        {
            "pathway": np.array(names, object)[tested],
            "measured": sizes,
            "in_top": hits[0],
            "expected": sizes * count / len(genes),
            "p": p[0],
            "q": false_discovery_control(p[0]),
            "p_permuted": (p.min(axis=1)[:, None] <= p[0]).mean(axis=0),
            "genes": [", ".join(genes[top[held]]) for held in members[top].toarray().T > 0],
        }
    )
    return Enrichment(table.sort_values("p", kind="stable"), genes[top], len(genes))


def _closeness(numbers: pd.DataFrame, scoring: Scoring, rng: np.random.Generator) -> np.ndarray:
    """(L, C): the share of each gene's variance within batches that each labelling explains."""
    target, values = scoring.endpoint.target, scoring.endpoint.values
    batches = np.zeros(len(values), int) if scoring.batches is None else pd.factorize(scoring.batches)[0]
    labellings = [values, *(permuted_outcomes(scoring, rng) for _ in range(PERMUTATIONS))]
    bases = [orth(_within(target.memberships_of(each), batches), 1e-5) for each in labellings]  # each (N, K - 1)
    owners = np.repeat(np.eye(len(bases), dtype=np.float32), [basis.shape[1] for basis in bases], axis=1)
    directions, blocks = np.hstack(bases).T.astype(np.float32), []
    for start in range(0, numbers.shape[1], _BLOCK):
        block = numbers.iloc[:, start : start + _BLOCK].to_numpy(np.float32)
        centred = _within(block, batches)
        lengths = np.square(centred).sum(axis=0)
        varies = lengths > 1e-10 * np.nansum(np.square(block), axis=0)  # by more than rounding
        blocks.append(owners @ np.square(directions @ centred) / np.where(varies, lengths, np.inf))
    return np.hstack(blocks)


def _within(values: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Each batch around its own means. A gap counts as that mean."""
    means = np.array([column_means(values[batches == code]) for code in range(batches.max() + 1)])
    return np.nan_to_num(values - means[batches])


def _tails(hits: np.ndarray, sizes: np.ndarray, drawn: int, genes: int) -> np.ndarray:
    """The hypergeometric chance of so many hits or more, from one table for all labellings."""
    different, positions = np.unique(sizes, return_inverse=True)
    chances = np.exp(hypergeom.logpmf(np.arange(drawn + 1)[:, None], genes, different, drawn))
    return np.cumsum(chances[::-1], axis=0)[::-1].clip(max=1)[hits, positions]
