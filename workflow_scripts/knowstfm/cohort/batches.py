"""The batches of a pooled cohort: its studies, sites or runs."""

from collections import Counter

import numpy as np
import pandas as pd

from knowstfm.cohort.labels import read_labels
from knowstfm.cohort.outcome import CLASSES, Outcome
from knowstfm.cohort.table import Table
from knowstfm.io.messages import listed

_FEWEST_ON_AVERAGE = 3  # samples in a batch; with fewer, its offset cannot be told from its samples


def read_batches(table: Table, column: int, ids: list[str], notes: list[str]) -> list[str]:
    name, batches = table.header[column], read_labels(table, column, (), notes, forced=True)
    if unplaced := [sample for sample, batch in zip(ids, batches, strict=True) if not batch]:
        raise ValueError(f"These samples have no {name!r}: {listed(unplaced)}. Fill it in, or leave --batch out.")
    sizes = Counter(batches)
    if len(sizes) > len(ids) / _FEWEST_ON_AVERAGE:
        raise ValueError(
            f"--batch {name!r} has {len(sizes):,} different values in {len(ids):,} samples, so it names no batches. "
            "For the samples of one patient, use --group."
        )
    notes.append(f"The batches in {name!r} are {listed(f'{batch}: {size}' for batch, size in sorted(sizes.items()))}.")
    return batches


def require_poolable(name: str, batches: list[str], outcome: Outcome, features: pd.DataFrame, notes: list[str]) -> None:
    if len(set(batches)) < 2:
        raise ValueError(f"--batch {name!r} is {batches[0]!r} for every sample, so nothing is pooled. Leave it out.")
    if outcome.endpoint == CLASSES and len(set(zip(batches, outcome.values, strict=True))) == len(set(batches)):
        raise ValueError(
            f"Each batch in {name!r} holds a single class, so nothing can tell a difference between the classes from "
            "one between the batches. At least one batch must hold several classes."
        )
    measured = features.notna().to_numpy()
    measured = np.array([measured[members].any(axis=0) for members in np.unique(batches)[:, None] == np.array(batches)])
    if partly := int((measured.any(axis=0) & ~measured.all(axis=0)).sum()):
        notes.append(f"{measured.all(axis=0).sum():,} features were measured in every batch, and {partly:,} in some.")
