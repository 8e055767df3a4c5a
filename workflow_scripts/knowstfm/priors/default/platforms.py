"""What an array or a sequencer makes of true log2 abundances. Each gene gets an offset and a gain of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, log_normal, log_uniform, normal

KINDS = {"array": 0.66, "counts": 0.2, "ratios": 0.1, "z scores": 0.04}


@dataclass(frozen=True)
class Platform:
    kind: str
    offsets: np.ndarray  # (C,)
    gains: np.ndarray  # (C,), near 0 for a probe that fails
    floor: float  # the abundance that background, or one read, amounts to


@dataclass(frozen=True)
class Platforms:
    offset: Range = (0.4, 1.8)  # the deviation of the probes' affinities
    offset_scatter: Range = (0, 0.5)
    gain_scatter: Range = (0.05, 0.35)
    failed_share: Range = (-0.05, 0.3)
    failed_gain: float = 0.25  # at most
    floor: Range = (-4, 0.5)  # against a median gene
    lab_offset: Range = (0.08, 0.7)  # two labs differ so much on one platform
    lab_floor: float = 0.5
    noise: Range = (0.07, 0.4)
    noise_scatter: float = 0.3
    faint_noise: Range = (-0.5, 2)  # how much noisier a gene at the floor is
    quality_scatter: Range = (0, 0.35)
    artefacts: int = 3  # technical factors; the first follows the genes' levels
    artefact_size: Range = (0.1, 0.9)  # against the noise
    confounded_probability: float = 0.2  # that an artefact goes with the label, as when cases were run on one day
    ceiling: Range = (3, 12)
    depth_scatter: Range = (0, 0.7)
    reference_noise: Range = (0.1, 1.5)  # a two-colour array's reference is not the cohort's mean

    def draw(self, rng: Generator, genes: int) -> Platform:
        offsets = normal(rng, genes) * log_normal(rng, rng.uniform(*self.offset_scatter), genes)
        gains = log_normal(rng, rng.uniform(*self.gain_scatter), genes)
        failed = rng.random(genes) < rng.uniform(*self.failed_share)
        gains[failed] *= self.failed_gain * rng.random(failed.sum())
        size = log_uniform(rng, *self.offset)
        return Platform(draws.one_of(rng, KINDS), size * (offsets - failed), gains, rng.uniform(*self.floor))

    def measure(
        self, rng: Generator, platform: Platform, levels: np.ndarray, changes: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """One lab's run. A row's true values are `levels` (C,) plus its `changes` (R, C)."""
        rows, genes = changes.shape
        floor = platform.floor + rng.normal(0, self.lab_floor)
        means = levels + platform.offsets + log_uniform(rng, *self.lab_offset) * normal(rng, genes) - floor
        values = changes * platform.gains + means  # above the floor
        size = log_uniform(rng, *self.noise)
        scales = size * log_normal(rng, self.noise_scatter, genes)
        noise = draws.cheap_normal(rng, rows, genes) * log_normal(rng, rng.uniform(*self.quality_scatter), rows, 1)
        artefacts, loadings = normal(rng, rows, self.artefacts), normal(rng, self.artefacts, genes)
        loadings[0] += np.tanh(means / 2) * rng.normal()
        if rng.random() < self.confounded_probability:
            artefacts[:, -1] += (
                labels * rng.normal() if labels.dtype.kind == "f" else normal(rng, labels.max() + 1)[labels]
            )
        technical = noise + artefacts @ (loadings * rng.uniform(*self.artefact_size))
        if platform.kind == "counts":
            depth = log_normal(rng, rng.uniform(*self.depth_scatter), rows, 1)
            expected = np.exp2((values + technical * scales / 2).clip(max=20)) * depth
            counts = np.rint(expected + np.sqrt(expected) * draws.cheap_normal(rng, rows, genes)).clip(min=0)
            return np.log2(1 + counts / depth)
        ceiling, background = 2 * (rng.uniform(*self.ceiling) - floor), size * normal(rng, genes)

        def intensity(above_floor: np.ndarray) -> np.ndarray:
            return ceiling * np.tanh((np.log2(1 + np.exp2(above_floor.clip(max=20))) + background) / ceiling)

        faintness = max(rng.uniform(*self.faint_noise), -0.5) / (1 + np.exp2(means.clip(max=20)))
        values = intensity(values) + technical * (scales * (1 + faintness))
        if platform.kind == "array":
            return values
        values -= intensity(means)
        spread = np.sqrt(np.square(values).mean(0))
        spread += np.median(spread) / rows  # a lab may have too few of these rows for a gene's own deviation
        if platform.kind == "z scores":
            return values / spread
        return values + spread * normal(rng, genes) * log_uniform(rng, *self.reference_noise)
