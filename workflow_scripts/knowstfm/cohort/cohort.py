"""A labelled cohort, ready to learn from, and its file."""

import json
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.cohort.outcome import CLASSES, CONTINUOUS, Outcome
from knowstfm.data.names import fold
from knowstfm.features.normalisation import Measurement
from knowstfm.io.storage import atomic_path, checked, versioned
from knowstfm.targets.base import Target
from knowstfm.targets.classes import ClassTarget
from knowstfm.targets.continuous import ContinuousTarget
from knowstfm.targets.survival import SurvivalTarget

FORMAT_VERSION = 2  # 1 had classes only, and none of the fields from `sheet` on


@dataclass(frozen=True)
class Cohort:
    features: pd.DataFrame  # a row per sample, indexed by id
    labels: list[str]  # each sample's class; empty for another endpoint
    groups: list[str]  # samples of one group are not independent; without a group column, each is its own
    label_name: str  # for survival, of the time
    group_name: str | None
    measurement: Measurement
    notes: list[str]  # what was recognised and done, in sentences
    sheet: dict[str, list[str]] = field(default_factory=dict)  # the samples' other columns, which are no features
    endpoint: str = CLASSES
    numbers: list = field(default_factory=list)  # each sample's value, or its time and event; empty for classes
    event_name: str | None = None
    covariates: tuple[str, ...] = ()  # the features that --covariates named
    batch_name: str | None = None
    batches: list[str] | None = None
    evidence: dict[str, Any] = field(default_factory=dict)  # the settings from which `cohort_evidence` reads it

    @property
    def classes(self) -> list[str]:
        return sorted(set(self.labels), key=fold)

    @property
    def codes(self) -> np.ndarray:
        """Each sample's position in `classes`."""
        return pd.Index(self.classes).get_indexer(self.labels)

    @property
    def values(self) -> np.ndarray:
        """The outcome as `target` encodes it: (N,) codes, (N,) numbers, or (N, 2) time and event."""
        return self.codes if self.endpoint == CLASSES else np.array(self.numbers, float)

    @property
    def target(self) -> Target:
        if self.endpoint == CLASSES:
            return ClassTarget(len(self.classes), np.array(self.classes))
        kind = ContinuousTarget if self.endpoint == CONTINUOUS else SurvivalTarget
        return kind.learn(self.y)[0]

    @property
    def y(self) -> pd.Series | np.ndarray:
        return self.y_of(self.values)

    def y_of(self, values: np.ndarray) -> pd.Series | np.ndarray:
        """Some or all of `values` as an estimator's `fit` takes them, under the names of the sheet's columns."""
        names = (self.label_name, *filter(None, [self.event_name]))
        given = np.array(self.classes, object)[values] if self.endpoint == CLASSES else values
        return Outcome(self.endpoint, names, given).y

    @property
    def group_codes(self) -> np.ndarray:
        return pd.factorize(np.array(self.groups))[0]

    @property
    def noun(self) -> str:
        return "gene" if self.measurement.kind == "genes" else "feature"

    @property
    def model_input(self) -> pd.DataFrame:
        """The features, with their text marked as categories, which the estimator then does not take for ids."""
        marked = self.features.copy(deep=False)
        for name in marked.columns[marked.dtypes == np.dtype(object)]:
            marked[name] = marked[name].astype("category")
        return marked

    def save(self, path: str | PathLike[str]) -> None:
        """One .npz file. Parquet pays for every column, which makes it slow on 20,000 genes."""
        dtypes = self.features.dtypes.to_numpy()
        is_text, is_single = dtypes == np.dtype(object), dtypes == np.dtype("float32")
        text = self.features.iloc[:, is_text]
        header = versioned(vars(self), FORMAT_VERSION) | {
            "measurement": asdict(self.measurement),
            "features": {"ids": list(text.index), "columns": list(self.features), "text": text.to_dict("list")},
        }
        # The genes of a large cohort come first, in float32. A covariate may need more digits.
        genes = int(np.append(is_single, False).argmin())
        rest = self.features.iloc[:, genes:].iloc[:, ~is_text[genes:]]
        arrays: dict = {"numbers": rest.to_numpy(float), "singles": self.features.iloc[:, :genes].to_numpy(np.float32)}
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays, header=np.frombuffer(json.dumps(header).encode(), np.uint8))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Cohort:
        with np.load(Path(path)) as arrays:
            header, numbers = json.loads(arrays["header"].tobytes()), arrays["numbers"]
            singles = arrays.get("singles", numbers[:, :0])
        header = checked(path, header, FORMAT_VERSION)
        ids, columns, text = (header["features"][key] for key in ("ids", "columns", "text"))
        first, rest = columns[: singles.shape[1]], columns[singles.shape[1] :]
        features = pd.DataFrame(numbers, ids, [name for name in rest if name not in text])
        if text:
            features = features.join(pd.DataFrame(text, ids, dtype=object))[rest]
        if first:
            features = pd.concat([pd.DataFrame(singles, ids, first), features], axis=1, copy=False)
        header.update(features=features, measurement=Measurement.from_header(header["measurement"]))
        header.update(covariates=tuple(header.get("covariates", ())))
        return cls(**header)
