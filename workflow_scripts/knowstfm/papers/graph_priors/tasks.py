"""A task with its nested splits, and the file that stores such arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike

import h5py
import numpy as np

from knowstfm.io.storage import check_version, new_hdf5

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SplitTask:
    rows: np.ndarray  # (R, C) float32, NaN where missing
    categorical: np.ndarray  # (C,) bool
    labels: np.ndarray  # (R,)
    test: np.ndarray  # (folds, R) bool
    validation: np.ndarray  # (folds, R) bool, never a test row of the same fold

    @property
    def minority(self) -> int:
        """The fewest rows that any class has in any test fold."""
        return min(int(np.bincount(self.labels[test], minlength=self.labels.max() + 1).min()) for test in self.test)


def read_splits(path: str | PathLike[str]) -> dict[str, SplitTask]:
    return {name: SplitTask(**arrays) for name, arrays in read_arrays(path).items()}


def write_arrays(tasks: Mapping[str, Mapping[str, np.ndarray]], path: str | PathLike[str]) -> None:
    """Named arrays for each task: its splits, or a model's predictions on them."""
    with new_hdf5(path) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for task, arrays in tasks.items():
            file.create_group(task).update(arrays)


def read_arrays(path: str | PathLike[str]) -> dict[str, dict[str, np.ndarray]]:
    with h5py.File(path, "r") as file:
        check_version(path, file.attrs["format_version"], FORMAT_VERSION)
        return {task: {name: array[:] for name, array in group.items()} for task, group in file.items()}
