"""Classes as a target."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from knowstfm.io.messages import listed
from knowstfm.targets.base import Estimate, Target
from knowstfm.targets.class_metrics import balanced_accuracy, without_prior
from knowstfm.targets.labels import as_column

if TYPE_CHECKING:
    from torch import Tensor

MAX_CLASSES = 100


@dataclass(frozen=True)
class ClassTarget(Target):
    """Values are positions among the sorted classes, outputs are logits, and the metric is balanced accuracy."""

    outputs: int
    names: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False)  # a user's labels

    kind, metric, baseline_names = "classes", "balanced accuracy", ("logistic", "forest")

    @property
    def chance(self) -> float:
        return 1 / self.outputs

    @property
    def class_names(self) -> list[Any]:
        return self.names.tolist() or list(range(self.outputs))

    @classmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        names, codes = _encode(y)
        return cls(len(names), names), codes

    def to_y(self, values: np.ndarray) -> np.ndarray:
        return self.names[values] if len(self.names) else values

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values

    def calls(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (outputs - np.log(np.bincount(values))).argmax(axis=1)

    def partly_known(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        labels = np.asarray(y, dtype=object).ravel()
        known = ~pd.isna(labels)
        codes = pd.Index(self.names.astype(object)).get_indexer(pd.Index(labels[known], dtype=object))
        if (codes < 0).any():
            raise ValueError(
                f"y has {listed(pd.unique(labels[known][codes < 0]))}, but the classes are {listed(self.names)}. Give "
                "None or NaN for a row whose class is not known."
            )
        return known, codes

    def memberships(self, labels: Tensor) -> Tensor:
        return (labels[..., None] == labels.new_tensor(range(self.outputs))).double()

    def memberships_of(self, values: np.ndarray) -> np.ndarray:
        return (values[:, None] == np.arange(self.outputs)).astype(float)

    def loss(self, outputs: Tensor, answers: Tensor) -> Tensor:
        return -outputs.log_softmax(2).gather(2, answers[..., None])[..., 0]

    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        return balanced_accuracy(predictions, values)

    def baseline(self, name: str, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.linear_model import LogisticRegression

        return {"logistic": LogisticRegression(max_iter=2000), "forest": RandomForestClassifier(random_state=seed)}[
            name
        ]

    def predict(self, model: Any, rows: Any, training_values: np.ndarray) -> np.ndarray:
        probabilities = model.predict_proba(rows)
        if len(self.names):  # a model sorts its classes, and these may be in another order
            probabilities = probabilities[:, pd.Index(model.classes_).get_indexer(self.names)]
        return without_prior(probabilities, training_values)

    def weights(self, values: np.ndarray) -> np.ndarray:
        counts = np.bincount(values)
        return 1 / (np.count_nonzero(counts) * counts[values])

    def agreement(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """The right class's lead, which unlike the loss does not vanish once a row is predicted surely."""
        return outputs.gather(2, answers[..., None])[..., 0] - outputs.mean(2)

    def to_header(self) -> dict[str, Any]:
        names = self.names.astype(str) if self.names.dtype.kind in "mMS" else self.names
        return {"dtype": self.names.dtype.str, "values": names.tolist()}

    @classmethod
    def from_header(cls, stored: dict[str, Any]) -> Self:
        return cls(len(stored["values"]), np.array(stored["values"], dtype=stored["dtype"]))


def _encode(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    labels = as_column(y)
    codes, classes = pd.factorize(labels, sort=True)
    fractional = classes.dtype.kind == "f" and (classes % 1 != 0).any()
    if (len(classes) > len(labels) / 2 and len(classes) > 20) or (
        fractional and len(classes) > min(len(labels) / 3, 10)
    ):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes):,} values in {len(labels):,} rows. "
            "Use KnowsTFMRegressor for a number and KnowsTFMSurvival for a time to an event, or group the values."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES}. Merge the rare ones.")
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}. A classifier needs two or more.")
    return np.asarray(classes), codes.astype(np.int64)
