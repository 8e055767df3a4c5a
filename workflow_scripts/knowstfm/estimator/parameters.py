"""The parameters that all estimators take. `KnowsTFMClassifier` describes them."""

from collections.abc import Sequence
from dataclasses import fields
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from knowstfm.adapt.settings import LEARNING_RATES, TuningSettings, is_count
from knowstfm.models.backbone import Backbone

ADAPTATIONS = ("auto", "none", *LEARNING_RATES)


class Parameters(BaseEstimator):
    """As in all of scikit-learn, the constructor only stores them, and `fit` checks them."""

    def __init__(
        self,
        model: str | PathLike[str] | Backbone = "default",
        graph: Any = None,
        adaptation: str = "auto",
        *,
        evidence: Any = None,
        covariates: Sequence[Any] | None = None,
        max_steps: int = TuningSettings.max_steps,
        patience: int | None = TuningSettings.patience,
        compile: bool | str = TuningSettings.compile,
        random_state: int | np.random.RandomState | None = None,
        rank: int = TuningSettings.rank,
        alpha: float = TuningSettings.alpha,
        schedule: Sequence[str] = TuningSettings.schedule,
        learning_rate: float | None = TuningSettings.learning_rate,
        selection: str | int | None = "auto",
        device: str = "auto",
        precision: str = TuningSettings.precision,
        allow_shift: bool = False,
    ) -> None:
        self.model = model
        self.graph = graph
        self.adaptation = adaptation
        self.evidence = evidence
        self.covariates = covariates
        self.max_steps = max_steps
        self.patience = patience
        self.compile = compile
        self.random_state = random_state
        self.rank = rank
        self.alpha = alpha
        self.schedule = schedule
        self.learning_rate = learning_rate
        self.selection = selection
        self.device = device
        self.precision = precision
        self.allow_shift = allow_shift

    def _check_parameters(self) -> None:
        if self.adaptation not in ADAPTATIONS:
            raise ValueError(f"adaptation must be one of {ADAPTATIONS}, not {self.adaptation!r}.")
        if self.selection not in ("auto", None) and not is_count(self.selection, 1):
            raise ValueError(f"selection must be 'auto', None or a number of columns, not {self.selection!r}.")

    def _column_limit(self, model: Backbone, rows: int, columns: int, covariates: int) -> int:
        """How many columns to keep, covariates included. A number given as `selection` does not count them."""
        if self.selection == "auto":
            return max(model.column_budget(rows), covariates + 1)
        return int(self.selection or columns) + covariates

    def _tuning_settings(self, model: Backbone) -> TuningSettings | None:
        adaptation = self.adaptation
        if adaptation == "auto" and model.needs_tuning:
            adaptation = "lora" if self.graph is None else "knowstfm"
        tunes = adaptation in LEARNING_RATES
        chosen = {field.name: getattr(self, field.name) for field in fields(TuningSettings)}
        chosen["adaptation"] = adaptation if tunes else "lora"
        settings = TuningSettings(**chosen)  # checks them, used or not
        return settings if tunes else None
