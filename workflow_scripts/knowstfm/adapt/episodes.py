"""Splitting one labelled table into the episodes that tuning learns from and is judged on."""

import hashlib
from functools import cached_property

import numpy as np

from knowstfm.adapt.settings import TuningJob
from knowstfm.models.task import Episode, Task

VALIDATION_SHARE = 0.2
QUERY_SHARE = 0.3


class Episodes:
    """Holds out a stratified validation set once, then splits the other rows anew for every step.

    A stratum keeps at least two rows out of validation, and one in every support set. Counts per stratum are fixed,
    so all steps have one shape.
    """

    def __init__(self, job: TuningJob) -> None:
        self.rows, self.labels, self.target = job.rows, job.labels, job.target
        self.about_columns: dict = job.about_columns
        self.seed, self.rng = job.seed, np.random.default_rng(job.seed)
        self.strata = self.target.strata(job.labels.cpu().numpy())
        self.training, self.held_out = self.split(np.arange(len(job.labels)), VALIDATION_SHARE, keep=2)

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for jobs that draw the same rows at every step, such as the points of a sweep."""
        parts = self.rows, self.labels, *(part for name, part in self.about_columns.items() if name != "graph")
        table = b"".join(part.numpy(force=True).tobytes() for part in parts)
        return hashlib.sha256(f"{self.seed} {self.target} {self.rows.shape}".encode() + table).digest()

    def validation(self) -> Episode:
        return self.episode(self.training, self.held_out)

    def draw(self) -> Episode:
        return self.episode(*self.split(self.training, QUERY_SHARE, keep=1))

    def split(self, indices: np.ndarray, share: float, keep: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that stay and the `share` of each stratum that goes: at least one row, if `keep` rows can stay."""
        indices = self.rng.permutation(indices)
        goes = np.zeros(len(indices), dtype=bool)
        for stratum in np.unique(self.strata):
            members = np.flatnonzero(self.strata[indices] == stratum)
            goes[members[keep:][: max(1, round(share * len(members)))]] = True
        return indices[~goes], indices[goes]

    def episode(self, support: np.ndarray, query: np.ndarray) -> Episode:
        rows, labels = self.rows[None], self.labels[None]
        task = Task(rows[:, support], labels[:, support], rows[:, query], self.target, **self.about_columns)
        return Episode(task, labels[:, query])
