"""What the cross-validation jobs hand to the report. Shapes: P repeats, F folds, N samples, C features."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from knowstfm.io.storage import atomic_path, check_version
from knowstfm.study.design import MODEL

FORMAT_VERSION = 2  # 1 had classes only: its predictions were `probabilities`, which are also their forecasts


@dataclass(frozen=True)
class LeftOut:
    """The model's prediction for each sample, from the other batches alone."""

    predictions: np.ndarray  # (N, ...), NaN in a batch that was not scored
    reasons: np.ndarray  # (N,): why it was not, or ""


@dataclass(frozen=True)
class Outcomes:
    folds: np.ndarray  # (P, N): the fold in which each sample was held out
    predictions: dict[str, np.ndarray]  # per arm (P, N, ...); shuffled maps are "shuffled-1", "shuffled-2", ...
    forecasts: np.ndarray  # (P, N, ...), of the model
    importances: np.ndarray  # (P * F, C), of the model
    selected: np.ndarray  # (P * F, C) bool
    left_out: LeftOut | None = None

    @property
    def probabilities(self) -> dict[str, np.ndarray]:
        """The predictions, where they are of classes."""
        return {arm: each for arm, each in self.predictions.items() if each.ndim == 3}

    def save(self, path: str | PathLike[str]) -> None:
        arrays: dict = {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        arrays |= {"arms": np.array(list(self.predictions)), "predictions": np.stack([*self.predictions.values()])}
        if self.left_out is not None:
            arrays |= {"left_out": self.left_out.predictions, "reasons": self.left_out.reasons.astype(str)}
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, **arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Outcomes:
        with np.load(Path(path)) as arrays:
            check_version(path, version := int(arrays["format_version"]), FORMAT_VERSION)
            stacked = arrays["probabilities" if version == 1 else "predictions"]
            predictions = dict(zip(arrays["arms"].tolist(), stacked, strict=True))
            forecasts = predictions[MODEL] if version == 1 else arrays["forecasts"]
            left_out = LeftOut(arrays["left_out"], arrays["reasons"]) if "left_out" in arrays else None
            return cls(arrays["folds"], predictions, forecasts, arrays["importances"], arrays["selected"], left_out)
