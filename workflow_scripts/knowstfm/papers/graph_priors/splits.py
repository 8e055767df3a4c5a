"""Fetching the tasks and splitting them once, so that every prior and every trial is scored on the same rows."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml
from sklearn.model_selection import train_test_split

from knowstfm.evaluation.splits import assign_folds
from knowstfm.io.storage import atomic_path
from knowstfm.papers.graph_priors.tasks import SplitTask, write_arrays


@dataclass(frozen=True)
class Protocol:
    max_rows: int
    max_columns: int
    folds: int
    validation: float  # share of each outer fold's training rows
    seed: int


def download_task(data_id: int, path: str | PathLike[str]) -> None:
    """Store an OpenML data set as `data_dir` holds it: the features, then `label`."""
    features, labels = fetch_openml(data_id=data_id, cache=False, return_X_y=True, as_frame=True)
    with atomic_path(path) as scratch:
        features.assign(label=labels).to_parquet(scratch, index=False)


def split_task(table: pd.DataFrame, protocol: Protocol) -> SplitTask:
    if "label" not in table or table["label"].isna().any():
        raise ValueError("it needs a column `label` with a value in every row")
    if len(table) > protocol.max_rows:
        table, _ = train_test_split(
            table, train_size=protocol.max_rows, stratify=table["label"], random_state=protocol.seed
        )
    labels, features = pd.factorize(table["label"].astype(str), sort=True)[0], table.drop(columns="label")
    kept = np.random.default_rng(protocol.seed).permutation(features.shape[1])[: protocol.max_columns]
    features = features.iloc[:, np.sort(kept)]
    categorical = ~features.columns.isin(features.select_dtypes(["number", "bool"]).columns)
    codes = {name: features[name].astype("category").cat.codes for name in features.columns[categorical]}
    features = features.assign(**{name: column.where(column >= 0) for name, column in codes.items()})

    test = assign_folds(labels, protocol.folds, protocol.seed) == np.arange(protocol.folds)[:, None]
    validation = np.zeros_like(test)
    for fold, training in enumerate(~test):
        _, held = train_test_split(
            np.flatnonzero(training),
            test_size=protocol.validation,
            stratify=labels[training],
            random_state=protocol.seed,
        )
        validation[fold, held] = True
    return SplitTask(features.to_numpy(np.float32, na_value=np.nan), categorical, labels, test, validation)


def try_downloads(files: Mapping[str, Path], data_ids: Mapping[str, int]) -> None:
    """Download the tasks that are not at hand. A failure is logged, and the others go on."""
    for name, path in files.items():
        try:
            if not path.exists():
                download_task(data_ids[name], path)
        except Exception:  # scikit-learn's downloader raises many kinds
            logging.exception("Could not download %s.", name)


def write_splits(
    tables: Iterable[str | PathLike[str]], protocol: Protocol, path: str | PathLike[str]
) -> dict[str, str]:
    """Each task is named after its file. Returns those that had to be left out, each with its reason."""
    arrays, left_out = {}, {}
    for source in map(Path, tables):
        try:
            arrays[source.stem] = vars(split_task(pd.read_parquet(source), protocol))
        except FileNotFoundError:
            left_out[source.stem] = f"Could not download {source}. The target `fetch` tries again, and says why."
        except (ValueError, OSError) as error:
            left_out[source.stem] = f"Cannot split {source}: {error}. Mend it, or drop it from `tasks`."
    if not arrays:
        raise ValueError(" ".join(["The study has no task.", *left_out.values()]))
    write_arrays(arrays, path)
    return left_out
