"""Choosing the columns that a backbone sees, from training rows alone."""

import numpy as np
import pandas as pd
import torch
from scipy import stats

from knowstfm.features.effects import ClassMembers, ColumnEffects
from knowstfm.features.encoding import Encoder

FALSE_DISCOVERY_RATE = 0.5
GLANCED_ROWS = 4  # enough to see that most columns vary


def select_columns(
    table: pd.DataFrame,
    encoder: Encoder,
    memberships: np.ndarray,
    limit: int,
    discoveries_only: bool = False,
    wanted: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of the columns to keep, in the table's order, and of those that hold one value or none.

    When more than `limit` vary, the largest moderated t statistics win, as they do for KernelNet's focus. With
    `discoveries_only`, those that chance would not explain win, and the most variable columns fill the other places:
    thousands of columns picked for a chance difference would look like a broad signal to a model that weighs them all.
    `memberships` (R, K) are the target's. The `wanted` columns, a mask, come before all others.
    """
    if table.shape[1] <= limit:
        usable = _vary(encoder.transform(table.iloc[:GLANCED_ROWS], np.arange(table.shape[1])))
        for positions, values in encoder.blocks(table, np.flatnonzero(~usable)):
            usable[positions] = _vary(values)
        return np.flatnonzero(usable), np.flatnonzero(~usable)
    classes = ClassMembers.of(
        torch.tensor(memberships, dtype=torch.float32 if discoveries_only else torch.float64)[None]
    )
    varies, effects = [], []
    for positions, values in encoder.blocks(table, np.arange(table.shape[1])):
        varies.append(_vary(values))
        categorical = torch.from_numpy(encoder.categorical(positions))
        effects.append(ColumnEffects.measure(torch.from_numpy(values)[None], categorical[None], classes)[0])
    usable = np.concatenate(varies)
    kept = np.flatnonzero(usable)
    if len(kept) > limit:
        joined = ColumnEffects.join(effects)
        salience, spread = joined.salience()[0].double().numpy()[kept], joined.spread[0].numpy()[kept]
        if discoveries_only:
            p_values = (2 * classes.contrasts.shape[1] * stats.norm.sf(salience)).clip(max=1)
            salience = salience * (stats.false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE)
        is_wanted = np.zeros(len(kept), bool) if wanted is None else wanted[kept]
        kept = np.sort(kept[np.lexsort((-spread, -salience, ~is_wanted))[:limit]])
    return kept, np.flatnonzero(~usable)


def _vary(values: np.ndarray) -> np.ndarray:
    return np.fmin.reduce(values) < np.fmax.reduce(values)
