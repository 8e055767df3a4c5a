"""What the cross-validation jobs hand to the report. Shapes: P repeats, F folds, N samples, C features, K classes."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from knowstfm.io.storage import atomic_path, check_version

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Outcomes:
    folds: np.ndarray  # (P, N): the fold in which each sample was held out
    probabilities: dict[str, np.ndarray]  # per arm (P, N, K); shuffled maps are "shuffled-1", "shuffled-2", ...
    importances: np.ndarray  # (P * F, C), of the model
    selected: np.ndarray  # (P * F, C) bool

    def save(self, path: str | PathLike[str]) -> None:
        arms: dict = {
            "arms": np.array(list(self.probabilities)),
            "probabilities": np.stack([*self.probabilities.values()]),
        }
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, **vars(self) | arms)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Outcomes":
        with np.load(Path(path)) as arrays:
            check_version(path, int(arrays["format_version"]), FORMAT_VERSION)
            probabilities = dict(zip(arrays["arms"].tolist(), arrays["probabilities"], strict=True))
            return cls(arrays["folds"], probabilities, arrays["importances"], arrays["selected"])
