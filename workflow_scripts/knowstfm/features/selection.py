"""Choosing the columns that a backbone sees, from training rows alone."""

import numpy as np
import pandas as pd
import torch

from knowstfm.features.encoding import Encoder
from knowstfm.models.default.effects import ColumnEffects
from knowstfm.models.default.statistics import Classes


def select_columns(
    table: pd.DataFrame, encoder: Encoder, labels: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the columns to keep, in the table's order, and of those that hold one value or none.

    When more than `limit` vary, the largest moderated t statistics win, as they do for the default model's focus.
    """
    classes = Classes.of(torch.tensor(labels)[None], int(labels.max()) + 1, torch.float64)
    varies, effects = [], []
    for positions, values in encoder.blocks(table):
        varies.append(np.fmin.reduce(values) < np.fmax.reduce(values))
        if table.shape[1] > limit:
            categorical = torch.from_numpy(encoder.categorical(positions))
            effects.append(ColumnEffects.measure(torch.from_numpy(values)[None], categorical[None], classes)[0])
    usable = np.concatenate(varies)
    kept = np.flatnonzero(usable)
    if len(kept) > limit:
        salience = ColumnEffects.join(effects).salience()[0].numpy()
        kept = np.sort(kept[np.argsort(-salience[kept], kind="stable")[:limit]])
    return kept, np.flatnonzero(~usable)
