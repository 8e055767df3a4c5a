"""Simulated tables of the kind that clinics, labs and firms keep: tens of columns of mixed types."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, SimulatedTable, log_normal, log_uniform, normal, standardise
from knowstfm.priors.default.outcomes import Labelling
from knowstfm.priors.default.recording import Recording

LABEL_ROLES = {"outcome": 0.48, "cause": 0.36, "network": 0.16}
LIABILITY_ROLES = {"outcome": 0.8, "network": 0.2}
BENDS: list[Callable] = [np.tanh, np.abs, np.sin, np.sign, np.positive, lambda inputs: inputs.clip(0)]


@dataclass(frozen=True)
class Mixing:
    """Columns from shared factors and causes of their own, (R, factors + columns)."""

    bend_probability: float = 0.3
    bend_size: Range = (0, 1)
    own_size: Range = (0.2, 2.5)
    own_scatter: float = 0.5

    def mix(self, rng: Generator, causes: np.ndarray, loadings: np.ndarray) -> np.ndarray:
        factors, own = np.hsplit(causes, [len(loadings)])
        shared = factors @ loadings
        if rng.random() < self.bend_probability:
            bent = np.abs(factors + normal(rng, factors.shape[1])) @ (loadings * normal(rng, *loadings.shape))
            shared = shared + bent * rng.uniform(*self.bend_size)
        own = own * log_uniform(rng, *self.own_size) * log_normal(rng, self.own_scatter, own.shape[1])
        return standardise(shared + own)


@dataclass(frozen=True)
class Population:
    family_probability: float = 0.35
    family_evenness: float = 2
    within_family: Range = (0.1, 1.5)  # the deviation, against 1 between families
    within_scatter: float = 0.7

    def draw(self, rng: Generator, rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Causes, at times from clusters or from families of nearly equal rows; and each row's family."""
        causes = normal(rng, rows, width)
        family = np.zeros(rows, int)
        if rng.random() < self.family_probability:
            count = int(log_uniform(rng, 2, rows / 2))
            family = rng.choice(count, rows, p=rng.dirichlet(np.full(count, self.family_evenness)))
            centres = normal(rng, count, width)[family]
            causes = causes * log_uniform(rng, *self.within_family) * log_normal(rng, self.within_scatter, width)
            causes += centres
        return causes, family


@dataclass(frozen=True)
class Symptoms:
    one_cluster_probability: float = 0.45
    clusters: Range = (2, 12)
    cluster_evenness: float = 2
    cluster_distance: Range = (0.3, 2)
    relevance_evenness: Range = (0.2, 3)
    factor_relevance: Range = (0.3, 10)  # against that of a column's own cause
    separation: Range = (0.5, 4)
    separation_growth: float = 0.4  # a power of the number of classes
    stage_probability: float = 0.25  # that the classes are stages of one process
    off_stage: float = 0.4  # what then remains of their own means
    root_cluster_scatter: Range = (0, 0.8)  # of the spreads; these two are squared, so mostly small
    root_class_scatter: Range = (0, 0.6)

    def draw(self, rng: Generator, labels: np.ndarray, classes: int, factors: int, width: int) -> np.ndarray:
        """Causes, in which each class is one cluster or several, with its own means and spreads."""
        clusters = 1 if rng.random() < self.one_cluster_probability else int(log_uniform(rng, *self.clusters))
        shares = rng.dirichlet(np.full(clusters, self.cluster_evenness))
        cluster = labels * clusters + rng.choice(clusters, len(labels), p=shares)
        relevance = rng.gamma(log_uniform(rng, *self.relevance_evenness), size=width)
        relevance[:factors] *= log_uniform(rng, *self.factor_relevance)
        relevance = np.sqrt(relevance / relevance.sum()) * log_uniform(rng, *self.separation)
        relevance *= (classes / 2) ** self.separation_growth
        means = normal(rng, classes, width)[labels]
        if rng.random() < self.stage_probability:
            means = self.off_stage * means + standardise(labels.astype(float))[:, None] * normal(rng, width)
        if clusters > 1:
            means = means + normal(rng, classes * clusters, width)[cluster] * log_uniform(rng, *self.cluster_distance)
        spreads = log_normal(rng, rng.uniform(*self.root_cluster_scatter) ** 2, classes * clusters, width)[cluster]
        spreads *= log_normal(rng, rng.uniform(*self.root_class_scatter) ** 2, classes, 1)[labels]
        return means * relevance + normal(rng, len(labels), width) * spreads


@dataclass(frozen=True)
class LayeredNetwork:
    depth: tuple[int, int] = (2, 4)
    spare_nodes: tuple[int, int] = (1, 6)  # in each layer, which stay hidden
    noise: Range = (0.03, 0.7)
    parents: Range = (1.5, 6)
    bias_spread: float = 0.5

    def draw(self, rng: Generator, rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Columns and class scores that are nodes of one sparse, noisy, random network."""
        depth = int(rng.integers(*self.depth, endpoint=True))
        width = max((columns + classes) // depth + int(rng.integers(*self.spare_nodes, endpoint=True)), classes)
        noise, layers = log_uniform(rng, *self.noise), [normal(rng, rows, width)]
        for _ in range(depth - 1):
            weights = normal(rng, width, width) * (rng.random((width, width)) < log_uniform(rng, *self.parents) / width)
            inputs = standardise(layers[-1] @ weights) + self.bias_spread * normal(rng, width)
            bend = BENDS[rng.integers(len(BENDS))]
            layers.append(standardise(standardise(bend(inputs)) + noise * normal(rng, rows, width)))
        nodes = np.hstack(layers)
        targets = rng.integers(1, depth) * width + np.arange(classes)
        return nodes[:, rng.permutation(np.delete(np.arange(depth * width), targets))[:columns]], nodes[:, targets]


@dataclass(frozen=True)
class Records:
    mixing: Mixing = Mixing()
    population: Population = Population()
    symptoms: Symptoms = Symptoms()
    network: LayeredNetwork = LayeredNetwork()
    recording: Recording = field(default_factory=Recording)
    labelling: Labelling = field(default_factory=Labelling)
    smallest_class: float = 0.06  # about this much of an even share
    min_class_rows: int = 4
    factors_per_column: Range = (0.7, 3)
    factor_scatter: float = 0.5
    network_signal: Range = (1, 30)  # logits per deviation of the score
    outcome_signal: Range = (0.7, 20)
    recorded_probability: float = 0.7  # that the outcome follows the record, and not the hidden quantities
    root_family_effect: Range = (0, 1)  # it is squared, so mostly small
    mislabel_probability: float = 0.25
    root_mislabelled_share: Range = (0, 0.4)

    def draw(self, rng: Generator, rows: int, columns: int, classes: int) -> SimulatedTable:
        """The label is an outcome of the columns, their cause, or one more node of the network that makes them."""
        shares, role = np.empty(0), draws.one_of(rng, LABEL_ROLES if classes else LIABILITY_ROLES)
        if classes:
            shares = draws.class_shares(rng, classes, max(self.smallest_class / classes, self.min_class_rows / rows))
        classes = max(classes, 1)
        factors = int(log_uniform(rng, 1, columns + 1))
        member = rng.random((factors, columns)) < log_uniform(rng, *self.factors_per_column) / factors
        loadings = member * normal(rng, factors, columns) * log_normal(rng, self.factor_scatter, factors, 1)
        if role == "cause":
            labels = draws.labels_with_shares(rng, shares, rows)
            causes = self.symptoms.draw(rng, labels, classes, factors, factors + columns)
            values, categorical, _ = self.recording.record(rng, self.mixing.mix(rng, causes, loadings))
        elif role == "network":
            hidden, scores = self.network.draw(rng, rows, columns, classes)
            values, categorical, _ = self.recording.record(rng, hidden)
            labels = self.labelling.assign_classes(rng, scores, shares, log_uniform(rng, *self.network_signal))
        else:
            causes, family = self.population.draw(rng, rows, factors + columns)
            hidden = self.mixing.mix(rng, causes, loadings)
            values, categorical, recorded = self.recording.record(rng, hidden)
            inputs = recorded if rng.random() < self.recorded_probability else hidden
            scores = self.labelling.risk_scores(rng, inputs, values, categorical, classes)
            scores += normal(rng, family.max() + 1, classes)[family] * rng.uniform(*self.root_family_effect) ** 2
            labels = self.labelling.assign_classes(rng, scores, shares, log_uniform(rng, *self.outcome_signal))
        if len(shares):
            wrong = rng.uniform(*self.root_mislabelled_share) ** 2 * (rng.random() < self.mislabel_probability)
            labels = draws.mislabel(rng, labels, wrong)
        values = self.recording.leave_gaps(rng, values, labels if len(shares) else (labels > 0).astype(int))
        return SimulatedTable(values, labels, np.array(member.T.nonzero()), categorical, normal(rng, columns))
