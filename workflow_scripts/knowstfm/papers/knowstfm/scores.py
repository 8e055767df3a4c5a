"""Score files: a row per run, in one layout for a job's own file and for `scores.parquet`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd
from filelock import FileLock

from knowstfm.io.storage import atomic_path, checked, versioned
from knowstfm.pipeline.failures import has_scores

CELL = ["dataset", "selection", "model", "arm"]
COLUMNS = [*CELL, "seed", "fold", "balanced_accuracy", "roc_auc", "log_loss", "seconds", "prior_free_accuracy"]


def write_scores(scores: pd.DataFrame, path: str | PathLike[str]) -> None:
    scores = scores[[*COLUMNS, *scores.columns.difference(COLUMNS)]].sort_values([*CELL, "seed", "fold"])
    scores.attrs = versioned({})
    with atomic_path(path) as scratch:
        scores.to_parquet(scratch, index=False, compression="zstd")


def read_scores(path: str | PathLike[str]) -> pd.DataFrame:
    try:
        scores = pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path} is not a whole score file. Delete it, and the next run makes it again.") from error
    checked(path, scores.attrs)
    return scores


def read_parts(paths: Iterable[str | PathLike[str]]) -> pd.DataFrame:
    return _stack(map(read_scores, paths))


def collect(paths: Iterable[str | PathLike[str]], store: str | PathLike[str]) -> pd.DataFrame:
    """Add the score files that exist to `store`, and return all it holds. A cell keeps the rows of its latest run.

    Other cells stay, so a long experiment can be run and committed piece by piece.
    """
    store = Path(store)
    added = read_parts(path for path in paths if has_scores(path))
    store.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(store.with_name(f".{store.name}.lock")):
        scores = _stack([read_scores(store), added]) if store.exists() else added
        if len(added):
            scores = scores[scores["finished"] == scores.groupby(CELL)["finished"].transform("max")]
            scores = scores.drop_duplicates([*CELL, "seed", "fold"])
        if len(added) or not store.exists():
            write_scores(scores, store)
    return scores


def _stack(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    parts = [part.dropna(axis=1, how="all") for part in parts if len(part)]
    scores = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return scores.reindex(columns=scores.columns.union(COLUMNS, sort=False))
