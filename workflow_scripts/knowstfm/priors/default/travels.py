"""Tables that involve more than one study: with evidence, pooled from batches, or asked about another lab's rows.

They pass through the same steps of `features/` and `evidence/` as a user's rows do.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.evidence.pooling import Finding
from knowstfm.features.batches import BatchOffsets
from knowstfm.features.platforms import Alignment, Bridge, replication
from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, log_uniform
from knowstfm.priors.default.reports import Reports
from knowstfm.priors.default.studies import Studies

QUERIES_AT_HOME, QUERIES_ALONE, QUERIES_AS_COHORT = "at home", "alone", "as a cohort"


@dataclass(frozen=True)
class Journey:
    """The rows as their labs measured them, with the support first."""

    values: np.ndarray
    labels: np.ndarray
    batches: np.ndarray  # of the support rows
    findings: list[Finding]


@dataclass(frozen=True)
class Travels:
    studies: Studies = Studies()
    reports: Reports = Reports()
    second_report_probability: float = 0.15
    pooled_probability: float = 0.12
    batches: tuple[int, int] = (2, 3)
    min_batch_rows: int = 8
    other_labs: int = 5  # among single queries; one lab's offset would teach little
    share_evenness: Range = (0.6, 30)  # of another cohort's classes
    gap_probability: float = 0.15  # that a few of the new rows' genes are missing, besides those that all lack
    gap_share: Range = (0, 0.1)
    mix_error: Range = (0.02, 0.3)  # of the estimated class shares

    def draw(
        self, rng: Generator, support: int, queries: int, genes: int, classes: int, origin: str, with_evidence: bool
    ) -> Journey:
        at_home = origin == QUERIES_AT_HOME
        own = draws.draw_labels(rng, support + queries, classes, self.studies.tissue.smallest_class)
        own = own[draws.stratified_order(rng, own, support)]
        batches = np.zeros(support, int)
        count = int(rng.integers(*self.batches, endpoint=True))
        if not at_home and support >= count * self.min_batch_rows and rng.random() < self.pooled_probability:
            order = np.argsort(own[:support] * rng.uniform(0, 0.7) + rng.random(support))  # batches follow the label
            own[:support], batches = own[order], np.arange(support) * count // support
        labels = [own] if at_home else [own[:support][batches == code] for code in range(batches.max() + 1)]
        if origin == QUERIES_AS_COHORT:
            labels.append(self.other_labels(rng, queries, classes))
        elif origin == QUERIES_ALONE:
            labels += np.array_split(np.arange(queries) % classes if classes else own[support:], self.other_labs)
        ours = len(labels)
        for _ in range(with_evidence + (with_evidence and rng.random() < self.second_report_probability)):
            rows = max(int(log_uniform(rng, *self.reports.rows)), 4 * classes)
            labels.append(draws.draw_labels(rng, rows, classes, smallest=1))
        studies = self.studies.draw(rng, labels, genes, classes)
        values, found = (np.concatenate([vars(each)[name] for each in studies[:ours]]) for name in ("values", "labels"))
        if not at_home and rng.random() < self.gap_probability:
            values[support:, rng.random(genes) < rng.uniform(*self.gap_share)] = np.nan
        return Journey(values, found, batches, [self.reports.draw(rng, each, classes) for each in studies[ours:]])

    def other_labels(self, rng: Generator, rows: int, classes: int) -> np.ndarray:
        evenness = log_uniform(rng, *self.share_evenness)
        if not classes:
            return draws.normal(rng, rows) + np.float32(rng.normal(0, 0.5 / evenness**0.5))
        return draws.labels_with_shares(rng, rng.dirichlet(np.full(classes, evenness / classes)), rows)

    def arrive(
        self, rng: Generator, journey: Journey, memberships: np.ndarray, origin: str
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """All rows as the network gets them, and a cohort's replication. `memberships` are those of all rows."""
        support = len(journey.batches)
        known, new, members = journey.values[:support], journey.values[support:], memberships[:support]
        if origin == QUERIES_AT_HOME:
            return journey.values, None
        if journey.batches.any():
            known = BatchOffsets.fit(known, members, journey.batches)(known, journey.batches).astype(np.float32)
        bridge, known = Bridge.fit(known, members)
        new = bridge(new)
        if origin == QUERIES_ALONE:
            return np.vstack([known, new]), None
        # The estimate of a cohort's place among the classes is cautious, and a little off.
        even, error = 1 / members.shape[1], draws.normal(rng, members.shape[1]) * log_uniform(rng, *self.mix_error)
        mix = even + (memberships[support:].mean(0) - even) * rng.uniform(0.4, 1) + error - error.mean()
        aligned = Alignment.fit(known, members, new, mix)(new)
        return np.vstack([known, aligned]), replication(known, members, new)
