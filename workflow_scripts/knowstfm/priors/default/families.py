"""The kinds of task that the default prior draws, and how often."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import Mixture, Range, standardise
from knowstfm.priors.default.endpoints import Covariates, Times, Values
from knowstfm.priors.default.expression import Expression, Pathways, TissueFactors
from knowstfm.priors.default.knowledge import Knowledge
from knowstfm.priors.default.markers import Markers
from knowstfm.priors.default.outcomes import Labelling
from knowstfm.priors.default.records import Records
from knowstfm.priors.default.travels import QUERIES_ALONE, QUERIES_AS_COHORT, QUERIES_AT_HOME, Travels


@dataclass(frozen=True)
class Shortlist:
    """Columns as a selection on the support rows leaves them: some of the seemingly best, and some at random."""

    candidates: Range = (3, 60)  # for each column that is kept
    max_candidates: int = 4000
    score_scatter: Range = (0, 0.5)
    best_shares: tuple[float, ...] = (0.25, 0.5, 1)

    def choose(self, rng: Generator, support: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
        members = np.eye(labels.max() + 1)[labels]
        score = (np.square(members.T @ standardise(np.nan_to_num(support))) / members.sum(0).clip(min=1)[:, None]).sum(
            0
        )
        order = np.argsort(-score * np.exp(rng.normal(0, rng.uniform(*self.score_scatter), len(score))))
        best = int(count * rng.choice(self.best_shares))
        return np.r_[order[:best], rng.permutation(order[best:])[: count - best]]


@dataclass(frozen=True)
class Family:
    columns: Mixture
    simulator: Expression | Records | Markers | Travels = field(default_factory=Expression)
    targets: Mapping[str, float] = field(default_factory=lambda: {"classes": 1})
    origins: Mapping[str, float] = field(default_factory=lambda: {QUERIES_AT_HOME: 1})  # the others need `Travels`
    graph_probability: float = 0
    evidence_probability: float = 0  # it needs `Travels`
    covariate_probability: float = 0
    knowledge: Knowledge = field(default_factory=Knowledge)
    covariates: Covariates = field(default_factory=Covariates)
    values: Values = Values(noise=(0.3, 3))
    times: Times = Times(log_hazard_ratio=(0.3, 1.5))
    shortlist: Shortlist | None = None
    support: Mixture = ((0.92, (10, 180)), (0.08, (5, 400)))
    max_cells: float = 1.2e6  # of the support
    queries: Range = (64, 64)
    binary_probability: float = 0.6
    classes: Mixture = ((0.9, (3, 9)), (0.1, (3, 16)))
    min_rows_per_class: int = 3  # on average, in the support
    min_endpoint_rows: int = 10
    scaled_probability: float = 0.1  # that the columns are scaled before they reach the model


RECORDS = Family(
    columns=((0.85, (5, 50)), (0.15, (1, 250))),
    simulator=Records(),
    graph_probability=0.12,
    support=((0.18, (6, 80)), (0.81, (80, 700)), (0.01, (700, 1300))),
    queries=(128, 128),
    scaled_probability=0,
)
ENDPOINT_RECORDS = replace(RECORDS, graph_probability=0.05, support=((0.25, (10, 80)), (0.75, (80, 550))))
ENDPOINTS = {"continuous": 0.5, "survival": 0.5}
MOSTLY_CLASSES = {"classes": 0.88, "continuous": 0.06, "survival": 0.06}
STUDY_GENES = ((0.85, (1500, 12_000)), (0.15, (70, 1500)))
FEW_CLASSES = ((0.9, (3, 5)), (0.1, (3, 9)))
# Most of the signal is in pathways, where a graph can find it.
PATHWAY_LED = Expression(pathways=Pathways(coherence=(0.05, 1)), signal_odds=(4, 0.2, 0.3), realistic_probability=0.5)
# Age and prognosis go with the state of the whole tissue more often than with a few genes.
TISSUE_LED = Expression(factors=TissueFactors(count=(6, 50)), signal_odds=(0.6, 3, 0.3), factor_size=(0.3, 1))
FAMILIES = {
    "records": RECORDS,
    "transcriptome": Family(columns=((1, (1000, 20_000)),), graph_probability=0.2, queries=(48, 48)),
    "pathways": Family(columns=((1, (30, 2000)),), graph_probability=0.9, simulator=PATHWAY_LED),
    "shortlist": Family(
        columns=((1, (20, 500)),), graph_probability=0.5, shortlist=Shortlist(), scaled_probability=0.5
    ),
    "markers": Family(
        columns=((0.8, (70, 3000)), (0.2, (3000, 20_000))),
        simulator=Markers(),
        targets=MOSTLY_CLASSES,
        support=((1, (12, 120)),),
        queries=(32, 32),
        binary_probability=0.8,
        classes=FEW_CLASSES,
        values=Values(noise=(0.03, 1)),
    ),
    "measured records": replace(ENDPOINT_RECORDS, targets={"continuous": 1}, values=Values(noise=(0.1, 2.5))),
    "followed records": replace(
        ENDPOINT_RECORDS,
        simulator=Records(labelling=Labelling(part_odds=(2, 0.7, 0.3, 0.15))),
        targets={"survival": 1},
        times=Times(log_hazard_ratio=(0.3, 2.2)),
    ),
    "gene endpoints": Family(
        columns=((0.75, (1000, 8000)), (0.25, (70, 1000))),
        simulator=TISSUE_LED,
        targets=ENDPOINTS,
        queries=(96, 96),
        graph_probability=0.08,
        covariate_probability=0.4,
        support=((0.9, (25, 160)), (0.1, (10, 350))),
        max_cells=6e5,
        scaled_probability=0.05,
    ),
    "clinical": Family(columns=((1, (70, 6000)),), covariate_probability=1, queries=(48, 48), max_cells=4e5),
    "small study": Family(
        columns=STUDY_GENES,
        simulator=Travels(),
        targets=MOSTLY_CLASSES,
        evidence_probability=0.7,
        covariate_probability=0.03,
        support=((0.35, (6, 9)), (0.45, (8, 40)), (0.2, (30, 150))),
        max_cells=6e5,
        queries=(32, 32),
        binary_probability=0.8,
        classes=FEW_CLASSES,
        scaled_probability=0,
    ),
    "next cohort": Family(
        columns=STUDY_GENES,
        simulator=Travels(),
        targets=MOSTLY_CLASSES,
        origins={QUERIES_ALONE: 0.55, QUERIES_AS_COHORT: 0.45},
        evidence_probability=0.1,
        covariate_probability=0.05,
        support=((0.9, (16, 170)), (0.1, (6, 300))),
        max_cells=5e5,
        queries=(15, 60),
        binary_probability=0.8,
        classes=FEW_CLASSES,
        scaled_probability=0,
    ),
}
MIXTURES = {
    "one_cohort": {"records": 0.58, "transcriptome": 0.24, "pathways": 0.12, "shortlist": 0.06},
    "all": {
        "records": 0.19,
        "transcriptome": 0.08,
        "pathways": 0.04,
        "shortlist": 0.02,
        "markers": 0.05,
        "measured records": 0.08,
        "followed records": 0.04,
        "gene endpoints": 0.14,
        "clinical": 0.02,
        "small study": 0.17,
        "next cohort": 0.17,
    },
}
