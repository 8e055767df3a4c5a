"""Simulated log-scale expression: pathways, tissue-wide factors and single genes that move with the class."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, SimulatedTable, log_normal, log_uniform, normal

SCALES = {"log": 0.86, "intensity": 0.03, "count": 0.04, "call": 0.04, "gaps": 0.03}
MAX_LOG_VALUE = 10  # before it is raised to a power
CROWDING = -0.2  # the more genes or pathways move, the less each does: by this power of their number


@dataclass(frozen=True)
class Programmes:
    """Activities that go with a class, a family of classes or a subtype of one."""

    class_scatter: Range = (0, 0.7)
    families: int = 2  # where there are more than two classes
    family_probability: float = 0.5  # that a class is in a family
    family_strength: Range = (0, 1.5)
    purity_scatter: Range = (0, 0.6)  # a programme is not equally strong in every sample of its class
    noise: Range = (0, 0.25)
    subtype_probability: float = 0.5
    subtypes: int = 3  # of each class
    active_subtypes: int = 6  # of all classes together
    subtype_strength: Range = (0.3, 1.3)

    def draw(self, rng: Generator, labels: np.ndarray, classes: int) -> np.ndarray:
        """(R, programmes)"""
        if classes:
            states = np.eye(classes, dtype=np.float32)[labels]
        else:  # one programme rises with the liability and one falls, and subtypes go loosely with it
            states, classes = (1 + np.outer(labels, [-1, 1])) / 2, 2
            labels = (labels + normal(rng, len(labels)) > 0).astype(int)
        rows, count = len(labels), self.subtypes * classes
        states = states * log_normal(rng, rng.uniform(*self.class_scatter), classes)
        if classes > 2:
            member = rng.random((classes, self.families)) < self.family_probability
            states = np.hstack([states, (member * rng.uniform(*self.family_strength, self.families))[labels]])
        purity = log_normal(rng, rng.uniform(*self.purity_scatter), rows, 1)
        states = states * purity + rng.uniform(*self.noise) * normal(rng, *states.shape)
        if rng.random() < self.subtype_probability:
            subtypes = np.eye(count)[self.subtypes * labels + rng.integers(self.subtypes, size=rows)]
            active = subtypes[:, rng.permutation(count)[: self.active_subtypes]]
            states = np.hstack([states, active * rng.uniform(*self.subtype_strength)])
        return states.astype(np.float32)


@dataclass(frozen=True)
class Pathways:
    genes_each: Range = (4, 60)
    count: Range = (3, 400)
    size_scatter: Range = (0, 1)
    active_share: Range = (0.03, 0.4)
    effect: float = 1.2
    coherence: Range = (0.2, 1.2)  # how much a pathway's genes vary together, whatever the class
    coherence_scatter: float = 0.3
    aligned_probability: float = 0.6  # that all genes move with their pathway, and none against it
    opposed_share: Range = (0, 0.5)
    coverages: tuple[Range, ...] = ((0.3, 1.5), (-0.6, 0.6))  # shares of genes with a first pathway, and a second
    loading_scatter: Range = (0, 0.6)

    def draw(self, rng: Generator, states: np.ndarray, genes: int, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """What the pathways add to each gene, and who belongs to which."""
        count = int(np.clip(genes / log_uniform(rng, *self.genes_each), *self.count))
        sizes = log_normal(rng, rng.uniform(*self.size_scatter), count).astype(float)
        active = rng.random(count) < log_uniform(rng, *self.active_share)
        active[rng.integers(count)] = True
        shifts = normal(rng, states.shape[1], count) * active * float(strength * self.effect * active.sum() ** CROWDING)
        together = log_uniform(rng, *self.coherence)
        activity = normal(rng, len(states), count) * log_normal(rng, self.coherence_scatter, count) * together
        activity = activity + states @ shifts
        opposed = 0.0 if rng.random() < self.aligned_probability else rng.uniform(*self.opposed_share)
        signal, groups = np.zeros((len(states), genes), np.float32), []
        for coverage in [rng.uniform(*bounds) for bounds in self.coverages]:
            if coverage > 0:
                pathway, member = rng.choice(count, genes, p=sizes / sizes.sum()), rng.random(genes) < coverage
                loading = log_normal(rng, rng.uniform(*self.loading_scatter), genes) * member
                loading[rng.random(genes) < opposed] *= -1
                signal += activity[:, pathway] * loading
                groups.append([np.flatnonzero(member), pathway[member]])
        return signal, np.hstack(groups)


@dataclass(frozen=True)
class TissueFactors:
    count: tuple[int, int] = (3, 24)
    skewed_probability: float = 0.3  # such as the share of one cell type
    skew: float = 0.8
    skewed_mean: float = 1.4  # about exp(skew² / 2)
    effect: float = 1.5
    effect_scatter: float = 0.7
    decay: Range = (0.3, 1)  # a factor's size falls with this power of its rank
    loading_scatter: Range = (0, 0.7)

    def draw(self, rng: Generator, states: np.ndarray, genes: int, strength: float) -> tuple[np.ndarray, np.ndarray]:
        """The factors (R, n) and their loadings (n, genes)."""
        count = int(rng.integers(*self.count, endpoint=True))
        factors = normal(rng, len(states), count)
        skewed = rng.random(count) < self.skewed_probability
        factors[:, skewed] = np.exp(self.skew * factors[:, skewed]) - self.skewed_mean
        shifts = normal(rng, states.shape[1], count) * log_normal(rng, self.effect_scatter, count)
        factors += self.effect * strength * states @ shifts
        sizes = np.arange(1, count + 1, dtype=np.float32)[:, None] ** -rng.uniform(*self.decay)
        loadings = normal(rng, count, genes) * log_normal(rng, rng.uniform(*self.loading_scatter), count, genes)
        return factors, loadings * sizes


@dataclass(frozen=True)
class Assay:
    """Genes differ in how much they vary, many lie below the detection floor, and some samples are poor."""

    heavy_tails: Range = (0, 0.15)
    amplitude_scatter: Range = (0.2, 0.7)
    noise: float = 0.7
    noise_scatter: float = 0.25
    floored_share: Range = (0, 0.6)  # below its floor, a gene shows in few samples or none
    floor_mean: float = 0.5
    floor_spread: float = 1.5
    background: Range = (0.2, 0.8)
    background_scatter: Range = (0.1, 0.4)
    faint_background: Range = (0.7, 2.5)  # some pipelines make faint genes the noisiest
    artefacts: int = 2  # technical factors that all genes share
    artefact_size: Range = (0, 0.8)
    quality_scatter: Range = (0, 0.35)
    intensity_baselines: float = 2  # the deviation of the genes' log2 means
    count_baselines: float = 1.5
    call_threshold: Range = (-0.3, 1.8)
    gap_share: Range = (0, 0.5)  # in the worst gene

    def measure(self, rng: Generator, biology: np.ndarray) -> np.ndarray:
        rows, genes = biology.shape
        noise = normal(rng, rows, genes)
        noise *= 1 + rng.uniform(*self.heavy_tails) * np.square(noise)
        amplitude = log_normal(rng, rng.uniform(*self.amplitude_scatter), genes)
        values = (biology + self.noise * noise * log_normal(rng, self.noise_scatter, genes)) * amplitude
        floored = rng.random(genes) < rng.uniform(*self.floored_share)
        floor = np.where(floored, normal(rng, genes) * self.floor_spread + self.floor_mean, -np.inf).astype(np.float32)
        np.maximum(values, floor, out=values)
        background = log_uniform(rng, *self.background) * log_normal(rng, rng.uniform(*self.background_scatter), genes)
        background[floor > 0] *= log_uniform(rng, *self.faint_background)
        technical = noise[rng.permutation(rows)][:, rng.permutation(genes)] * background
        artefacts = normal(rng, rows, self.artefacts)
        technical += artefacts @ (normal(rng, self.artefacts, genes) * background * rng.uniform(*self.artefact_size))
        return values + technical * log_normal(rng, rng.uniform(*self.quality_scatter), rows, 1)

    def report(self, rng: Generator, values: np.ndarray) -> np.ndarray:
        """Mostly the log scale itself; at times intensities, sparse counts, genotype-like calls, or gaps."""
        genes, limits = values.shape[1], (-MAX_LOG_VALUE, MAX_LOG_VALUE)
        match draws.one_of(rng, SCALES):
            case "intensity":
                return np.exp2(values.clip(*limits) + self.intensity_baselines * normal(rng, genes))
            case "count":
                return np.log2(1 + np.exp2(values.clip(*limits) + self.count_baselines * normal(rng, genes)).round())
            case "call":
                excess = draws.standardise(values) - rng.uniform(*self.call_threshold, genes)
                return (excess > 0).astype(np.float32) + (excess > rng.choice([1, np.inf]))
            case "gaps":
                blank = rng.random(values.shape) < rng.uniform(*self.gap_share) * rng.random(genes) ** 2
                return np.where(blank, np.nan, values)
        return values


@dataclass(frozen=True)
class Expression:
    programmes: Programmes = Programmes()
    pathways: Pathways = Pathways()
    factors: TissueFactors = TissueFactors()
    assay: Assay = Assay()
    smallest_class: float = 0.3  # about this much of an even share
    strength: Range = (0.25, 1.6)
    signal_odds: tuple[float, ...] = (0.8, 1, 1.5)  # Dirichlet: in pathways, in tissue factors, in marker genes
    realistic_probability: float = 0.9  # otherwise noise is even and the factors are faint
    factor_size: Range = (0.2, 0.9)
    faint_factor_size: Range = (0.01, 0.3)
    min_markers: int = 2
    max_marker_share: float = 0.5
    study_bias: Range = (-0.5, 1)  # log odds of being a marker, per deviation of how well studied a gene is
    marker_effect: float = 1.6
    marker_scatter: Range = (0, 0.6)
    mislabel_probability: float = 0.4
    mislabelled_share: Range = (0, 0.25)

    def draw(self, rng: Generator, rows: int, genes: int, classes: int) -> SimulatedTable:
        labels = draws.draw_labels(rng, rows, classes, self.smallest_class)
        realistic = rng.random() < self.realistic_probability
        values, groups, studied = self.biology(rng, self.programmes.draw(rng, labels, classes), genes, realistic)
        values = self.assay.measure(rng, values) if realistic else values + normal(rng, rows, genes)
        labels = self.mislabelled(rng, labels)
        return SimulatedTable(self.assay.report(rng, values), labels, groups, np.zeros(genes, bool), studied)

    def biology(
        self, rng: Generator, states: np.ndarray, genes: int, realistic: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the genes share, without noise; with a `SimulatedTable`'s `groups` and `studied`."""
        strength = log_uniform(rng, *self.strength)
        in_pathways, in_factors, in_genes = np.sqrt(rng.dirichlet(self.signal_odds))
        pathways, groups = self.pathways.draw(rng, states, genes, strength * in_pathways)
        factors, loadings = self.factors.draw(rng, states, genes, strength * in_factors)
        loadings *= log_uniform(rng, *(self.factor_size if realistic else self.faint_factor_size))
        share, studied = log_uniform(rng, self.min_markers / genes, self.max_marker_share), normal(rng, genes)
        odds, shape = np.exp(studied * max(rng.uniform(*self.study_bias), 0)), (states.shape[1], genes)
        markers = normal(rng, *shape) * log_normal(rng, rng.uniform(*self.marker_scatter), *shape)
        effect = float(strength * in_genes * self.marker_effect * (share * genes) ** CROWDING)
        markers *= (rng.random(shape, np.float32) < share * odds / odds.mean()) * np.float32(effect)
        return pathways + np.hstack([factors, states]) @ np.vstack([loadings, markers]), groups, studied

    def mislabelled(self, rng: Generator, labels: np.ndarray) -> np.ndarray:
        wrong = rng.uniform(*self.mislabelled_share) * (rng.random() < self.mislabel_probability)
        return labels if labels.dtype.kind == "f" else draws.mislabel(rng, labels, wrong)
