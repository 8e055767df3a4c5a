"""What a user is handed of an earlier study: exact, noisy, partial, unsigned, irrelevant or reversed."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.evidence.pooling import Finding
from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, log_uniform, normal
from knowstfm.priors.default.studies import Study

TRUTHS = {"true": 0.75, "other genes": 0.18, "other question": 0.03, "reversed": 0.04}
FORMS = {"table": 0.4, "top of the table": 0.1, "list": 0.4, "unsigned": 0.1}
PADDINGS = (0, 1, 1, 100)  # of a gene's deviation, by the median one: a t statistic, a moderated one, a fold change


@dataclass(frozen=True)
class Reports:
    rows: Range = (10, 120)  # of the earlier study
    listed: Range = (10, 600)
    covered_share: Range = (0.3, 1.4)  # of the genes, on its platform
    one_sided_probability: float = 0.1  # that only the genes that go up are listed
    no_direction_probability: float = 0.15

    def draw(self, rng: Generator, study: Study, classes: int) -> Finding:
        truth, form = draws.one_of(rng, TRUTHS), draws.one_of(rng, FORMS)
        labels = rng.permutation(study.labels) if truth == "other question" else study.labels
        members = np.eye(classes)[labels] if classes else (1 + np.outer(draws.standardise(labels), [-1, 1])) / 2
        means = (members / members.sum(0).clip(min=1)).T.astype(np.float32) @ study.values
        spread = (study.values - members.astype(np.float32) @ means).std(0)
        effects = (means - means.mean(0)) / (spread + (rng.choice(PADDINGS) + 0.01) * np.median(spread) + 1e-6)
        effects *= rng.random(effects.shape[1]) < rng.uniform(*self.covered_share)
        if truth == "other genes":
            effects = effects[:, rng.permutation(effects.shape[1])]
        if form != "table":
            if rng.random() < self.one_sided_probability:
                effects *= effects[rng.integers(len(effects))] > 0
            sizes = np.square(effects).sum(0)
            effects *= sizes >= np.sort(sizes)[-int(min(log_uniform(rng, *self.listed), len(sizes) / 3))]
        if form == "unsigned":
            return Finding(effects.any(0).astype(float), signed=False)
        effects = (np.sign(effects) if form == "list" else effects) * (-1 if truth == "reversed" else 1)
        if rng.random() < self.no_direction_probability:
            return Finding(effects[rng.integers(len(effects))] * np.sign(normal(rng, 1)))
        return Finding(effects.T)
