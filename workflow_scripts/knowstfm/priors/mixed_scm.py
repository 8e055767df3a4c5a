"""TabICL's mixture of MLP and tree SCMs: the generator behind both priors of KnowsTFM's Table 8."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from knowstfm.io.messages import needs_extra
from knowstfm.models.task import Episode
from knowstfm.priors.draw import Draw, split_episode


@dataclass(frozen=True)
class MixedScmPrior:
    features: tuple[int, int]
    rows: int
    max_classes: int

    def __call__(self, draw: Draw) -> Episode:
        with needs_extra("priors", "The tabicl generator"):
            from tabicl.prior import PriorDataset

        with _seeded_globals(int(draw.generator().integers(2**32))):
            rows, labels, widths, _, supports = PriorDataset(
                batch_size=draw.tables,
                batch_size_per_gp=draw.tables,  # one width and one split for the whole batch
                min_features=self.features[0],
                max_features=self.features[1],
                max_classes=self.max_classes,
                max_seq_len=self.rows,
                prior_type="mix_scm",
                n_jobs=1,
            ).get_batch()
        return split_episode(rows[:, :, : int(widths.max())], labels, int(supports[0]), int(labels.max()) + 1)


@contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """tabicl draws from three global generators: seed them, and give the caller's states back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002
