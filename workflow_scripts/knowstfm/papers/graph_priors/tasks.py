"""The tasks, fetched and split once, so that every prior and every trial is scored on the same rows."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from knowstfm.data.download import download_openml
from knowstfm.evaluation.splits import Split, assign_folds, splits_of
from knowstfm.io.storage import atomic_path, checked, new_hdf5


@dataclass(frozen=True)
class SplitSettings:
    max_rows: int
    max_columns: int
    folds: int
    validation: float  # share of each outer fold's training rows
    seed: int


@dataclass(frozen=True)
class NestedTask:
    """The fields are the arrays that are stored."""

    rows: np.ndarray  # (R, C) float32, NaN where missing
    categorical: np.ndarray  # (C,) bool
    labels: np.ndarray  # (R,)
    test: np.ndarray  # (folds, R) bool
    validation: np.ndarray  # (folds, R) bool, never a test row of the same fold

    @property
    def outer(self) -> list[Split]:
        return splits_of(self.test.argmax(axis=0), seed=0)

    @property
    def inner(self) -> list[Split]:
        """Of each outer split's training rows. They test on its validation rows."""
        return [
            replace(split, train=np.setdiff1d(split.train, held).tolist(), test=held.tolist())
            for split, held in zip(self.outer, map(np.flatnonzero, self.validation), strict=True)
        ]

    @property
    def minority(self) -> int:
        """The fewest rows that any class has in any test fold."""
        return min(int(np.bincount(self.labels[test], minlength=self.labels.max() + 1).min()) for test in self.test)


def download_task(data_id: int, path: str | PathLike[str]) -> None:
    """Store an OpenML data set as `data_dir` holds it: the features, then `label`."""
    features, labels = download_openml(data_id, path, return_X_y=True)
    with atomic_path(path) as scratch:
        features.assign(label=labels).to_parquet(scratch, index=False)


def split_task(table: pd.DataFrame, protocol: SplitSettings) -> NestedTask:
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

    assigned = assign_folds(labels, protocol.folds, protocol.seed)
    test = assigned == np.arange(protocol.folds)[:, None]
    validation = np.zeros_like(test)
    for split in splits_of(assigned, protocol.seed):
        _, held = train_test_split(
            split.train, test_size=protocol.validation, stratify=labels[split.train], random_state=protocol.seed
        )
        validation[split.fold, held] = True
    return NestedTask(features.to_numpy(np.float32, na_value=np.nan), categorical, labels, test, validation)


def try_downloads(files: Mapping[str, Path], data_ids: Mapping[str, int]) -> None:
    """Download the tasks that are not at hand. A failure is logged, and the others go on."""
    for name, path in files.items():
        try:
            if not path.exists():
                download_task(data_ids[name], path)
        except Exception:  # scikit-learn's downloader raises many kinds
            logging.exception("Could not download %s.", name)


def write_tasks(
    tables: Iterable[str | PathLike[str]], protocol: SplitSettings, path: str | PathLike[str]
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


def read_tasks(path: str | PathLike[str]) -> dict[str, NestedTask]:
    return {name: NestedTask(**arrays) for name, arrays in read_arrays(path).items()}


def write_arrays(tasks: Mapping[str, Mapping[str, np.ndarray]], path: str | PathLike[str]) -> None:
    """Named arrays for each task: its splits, or a model's predictions on them."""
    with new_hdf5(path) as file:
        for task, arrays in tasks.items():
            file.create_group(task).update(arrays)


def read_arrays(path: str | PathLike[str]) -> dict[str, dict[str, np.ndarray]]:
    with h5py.File(path, "r") as file:
        checked(path, file.attrs)
        return {task: {name: array[:] for name, array in group.items()} for task, group in file.items()}
