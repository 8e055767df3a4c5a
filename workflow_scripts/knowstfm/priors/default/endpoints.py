"""From a sample's liability to what a study records of it: a number, or a time that may be censored."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import Range, log_normal, log_uniform, normal, standardise
from knowstfm.priors.default.recording import Recording


@dataclass(frozen=True)
class Values:
    noise: Range  # against a liability of deviation 1
    heavy_tail_probability: float = 0.3
    tail_freedom: Range = (3, 10)
    uneven_probability: float = 0.25  # that the noise grows or falls with the liability
    uneven_slope: float = 0.35
    skew_probability: float = 0.5
    skew: Range = (0.1, 0.9)
    max_skewed_z: float = 3.5
    floor_probability: float = 0.1
    rounded_probability: float = 0.15
    rounding: Range = (0.1, 1)

    def observe(self, rng: Generator, liability: np.ndarray, support: int) -> np.ndarray:
        rows = len(liability)
        noise = normal(rng, rows)
        if rng.random() < self.heavy_tail_probability:
            noise = standardise(rng.standard_t(log_uniform(rng, *self.tail_freedom), rows))
        if rng.random() < self.uneven_probability:
            noise = standardise(noise * np.exp(rng.normal(0, self.uneven_slope) * liability))
        values = standardise(liability + log_uniform(rng, *self.noise) * noise)
        if rng.random() < self.skew_probability:
            skew = rng.uniform(*self.skew) * rng.choice([1, 1, 1, -1])
            values = standardise(np.exp(skew * values.clip(-self.max_skewed_z, self.max_skewed_z)) / skew)
        if rng.random() < self.floor_probability:
            values = values.clip(min=np.quantile(values[:support], rng.uniform(0, 0.5)))
        if rng.random() < self.rounded_probability:
            values = np.round(values / log_uniform(rng, *self.rounding))
        return standardise(values).astype(np.float32)


@dataclass(frozen=True)
class Times:
    log_hazard_ratio: Range  # per deviation of the liability
    proportional_probability: float = 0.7  # otherwise the liability speeds a log-logistic clock up
    followed_share: Range = (0.1, 1.3)  # that would have their event by the end of the study
    dropout_probability: float = 0.7  # otherwise all are followed to the end
    min_events: int = 3
    tied_probability: float = 0.25
    distinct_times: Range = (5, 60)

    def observe(self, rng: Generator, liability: np.ndarray, support: int) -> np.ndarray:
        """(R, 2). Times are ranks, since only their order is read. The queries' are never censored, and teach more."""
        rows = len(liability)
        luck = -rng.gumbel(size=rows) if rng.random() < self.proportional_probability else 0.8 * rng.logistic(size=rows)
        times = (luck - log_uniform(rng, *self.log_hazard_ratio) * liability).argsort().argsort() / rows
        ends = np.full(rows, rng.uniform(*self.followed_share))
        if rng.random() < self.dropout_probability:
            ends *= rng.random(rows) ** rng.uniform(0.2, 1)
        ends[times[:support].argsort()[: self.min_events]] = ends[support:] = np.inf
        seen = np.minimum(times, ends)
        if rng.random() < self.tied_probability:
            steps = log_uniform(rng, *self.distinct_times)
            seen[:support] = np.ceil(seen[:support] * steps) / steps
        return np.column_stack([seen, times <= ends]).astype(np.float32)


@dataclass(frozen=True)
class Covariates:
    """Age, stage and the like, beside the genes. They share part of the genes' signal, and have some of their own."""

    count: Range = (1, 10)
    shared: Range = (0, 0.7)  # the deviation of their correlations with what the genes see
    own_share: Range = (-0.1, 0.8)  # of the liability's variance
    class_effect: Range = (0.1, 1.2)
    effect_scatter: float = 0.8
    recording: Recording = field(default_factory=lambda: Recording(levels=((1, (3, 7)),), coded_probability=0))

    def draw(self, rng: Generator, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their values, which are categories, and the labels: classes as they were, or a liability that they move."""
        count = int(log_uniform(rng, *self.count))
        own, sizes = normal(rng, len(labels), count), log_normal(rng, self.effect_scatter, count)
        if labels.dtype.kind == "f":
            hidden = own + labels[:, None] * normal(rng, count) * rng.uniform(*self.shared)
            values, categorical, recorded = self.recording.record(rng, standardise(hidden))
            signs, share = np.sign(recorded.T @ labels), max(rng.uniform(*self.own_share), 0)
            labels = standardise(np.sqrt(1 - share) * labels + np.sqrt(share) * standardise(recorded @ (signs * sizes)))
        else:
            shifts = normal(rng, labels.max() + 1, count) * sizes * log_uniform(rng, *self.class_effect) / 2
            values, categorical, _ = self.recording.record(rng, standardise(own + shifts[labels]))
        return self.recording.leave_gaps(rng, values, np.zeros(len(labels), int)), categorical, labels
