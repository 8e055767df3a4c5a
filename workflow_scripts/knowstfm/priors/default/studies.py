"""Several studies of one question. They share the biology, and differ in their patients, labs and platforms."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, log_normal, log_uniform, normal
from knowstfm.priors.default.expression import Expression
from knowstfm.priors.default.platforms import Platforms


@dataclass(frozen=True)
class Study:
    values: np.ndarray  # (R, C)
    labels: np.ndarray  # (R,)


@dataclass(frozen=True)
class Studies:
    tissue: Expression = Expression(strength=(0.25, 2))
    platforms: Platforms = Platforms()
    same_platform_probability: float = 0.3
    level_spread: Range = (1.2, 2.4)  # of the genes' log2 abundances
    unit: Range = (0.25, 0.7)  # log2 per deviation of the biology
    amplitude_scatter: Range = (0.3, 0.8)
    gene_noise: float = 0.6
    heavy_tails: Range = (0, 0.15)
    effect_scatter: Range = (0, 0.4)  # between studies, which draw the line between the classes differently
    confounding: Range = (0.03, 0.6)  # in one study alone, a class differs so much in the tissue's own factors
    population: Range = (0.15, 1.3)  # and all of its patients so much

    def draw(self, rng: Generator, labels: list[np.ndarray], genes: int, classes: int) -> list[Study]:
        """A study for each array of `labels`, which are classes or liabilities."""
        together, ends = np.concatenate(labels), np.cumsum([len(each) for each in labels])[:-1]
        states = self.tissue.programmes.draw(rng, together, classes)
        sizes = log_normal(rng, rng.uniform(*self.effect_scatter), len(labels)).repeat([len(each) for each in labels])
        biology = self.tissue.biology(rng, (states - states.mean(0)) * sizes[:, None], genes, realistic=True)[0]
        biology -= biology.mean(0)
        amplitudes = log_normal(rng, rng.uniform(*self.amplitude_scatter), genes) * log_uniform(rng, *self.unit)
        levels, tails = normal(rng, genes) * rng.uniform(*self.level_spread), rng.uniform(*self.heavy_tails)
        confounding, population = log_uniform(rng, *self.confounding), log_uniform(rng, *self.population)
        first = self.platforms.draw(rng, genes)
        studies: list[Study] = []
        for own, part in zip(labels, np.split(biology, ends), strict=True):
            # Random sums of all rows vary as a row does.
            shifts = normal(rng, 1 + max(classes, 1), len(biology)) @ biology / len(biology) ** 0.5
            by_label = shifts[1 + own] if classes else own[:, None] * shifts[1] / 2
            noise = draws.cheap_normal(rng, *part.shape)
            noise *= self.gene_noise * (1 + tails * np.square(noise))
            changes = (part + noise + population * shifts[0] + confounding * by_label) * amplitudes
            is_same = not studies or rng.random() < self.same_platform_probability
            platform = first if is_same else self.platforms.draw(rng, genes)
            values = self.platforms.measure(rng, platform, levels, changes, own)
            studies.append(Study(values.astype(np.float32, copy=False), self.tissue.mislabelled(rng, own)))
        return studies
