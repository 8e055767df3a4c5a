"""Choosing each family's settings from its finished trials."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import pandas as pd

from knowstfm.io.storage import read_record


def read_trials(paths: Iterable[str | PathLike[str]]) -> pd.DataFrame:
    """A row per trial and outer fold: family, trial, settings, fold, validation_auc, and whether it was chosen."""
    trials = pd.DataFrame(
        record | {"fold": fold, "validation_auc": score}
        for record in map(read_record, paths)
        for fold, score in enumerate(record["validation_auc"])
    )
    return trials.assign(chosen=trials.index.isin(trials.groupby(["family", "fold"])["validation_auc"].idxmax()))


def chosen_settings(trials: pd.DataFrame, fold: int) -> dict[str, dict[str, Any]]:
    """By family. Another fold's validation rows include this fold's test rows, so each fold chooses alone."""
    best = trials[trials["chosen"] & (trials["fold"] == fold)]
    return dict(zip(best["family"], best["settings"], strict=True))
