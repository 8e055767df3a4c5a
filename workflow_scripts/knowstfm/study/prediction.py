"""A saved model applied to the files of a new cohort: the steps that `predict` and `validate` share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from knowstfm.cohort.known import find_controls, in_model_spelling, time_factor
from knowstfm.cohort.new_samples import NewSamples, read_new_samples
from knowstfm.cohort.opening import CLS_LABEL, is_cls
from knowstfm.cohort.options import CohortOptions, LabelOptions, PredictOptions
from knowstfm.cohort.outcome import CLASSES, CONTINUOUS, SURVIVAL, Outcome, read_outcome
from knowstfm.cohort.writing import interval_table, prediction_table, risk_table
from knowstfm.data.genes import gene_names
from knowstfm.estimator.signature import Signature
from knowstfm.features.matching import model_spellings
from knowstfm.features.normalisation import Measurement
from knowstfm.io.messages import listed
from knowstfm.study.reasons import reasons_table, top_reasons

DEFAULT_COVERAGE = 0.9
_EVENT_QUARTILES = (0.25, 0.5, 0.75)  # of the training events' times, at which survival is given by default


@dataclass(frozen=True)
class NewCohort:
    """A new cohort in a model's terms."""

    samples: NewSamples
    controls: np.ndarray  # (N,) bool
    outcome: Outcome | None = None  # read only where it is needed
    other_classes: dict[str, int] = field(default_factory=dict)  # their sizes; they count as unknown in `outcome`

    @classmethod
    def read(cls, model: Any, source: CohortOptions, options: PredictOptions, notes: list[str], scored: bool) -> Self:
        """With `scored`, it has the outcome of every sample, and otherwise only that of the controls."""
        needs_outcome = scored or bool(options.controls)
        if source.labels.outcome_columns and not needs_outcome:
            raise ValueError(
                "Here the outcome is read only for --controls. To score the model, use `knowstfm validate`."
            )
        asked = _outcome_columns(model, source.labels) if needs_outcome else source.labels
        samples = _read_features(model, replace(source, labels=asked), notes, needs_outcome and not scored)
        if not needs_outcome:
            return cls(samples, np.zeros(len(samples.ids), bool))
        outcome, others = _read_outcome(model, samples, asked, options, notes)
        controls = find_controls(samples, options.controls, outcome.names)
        if unknown := list(samples.features.index[controls & ~outcome.known]):
            raise ValueError(f"These controls need {outcome.noun} that the model knows: {listed(unknown)}.")
        return cls(samples, controls, outcome, others)

    @property
    def batches(self) -> np.ndarray:
        return self.samples.batches

    def rows(self, kept: np.ndarray) -> Self:
        """`kept` is a mask."""
        positions = np.flatnonzero(kept)
        outcome = self.outcome and self.outcome.rows(positions)
        return replace(self, samples=self.samples.rows(positions), controls=self.controls[kept], outcome=outcome)

    def blinded(self) -> Self:
        """With no outcome but the controls', and without the sheet. Whatever predicts is handed only this."""
        outcome = self.outcome.only(self.controls) if self.outcome and self.controls.any() else None
        return replace(self, samples=replace(self.samples, tables=[]), outcome=outcome, other_classes={})


def forecast_cohort(
    model: Any,
    cohort: NewCohort,
    options: PredictOptions,
    forecast: Callable[[Any, pd.DataFrame], Any],
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """What `forecast` gives for each sample, and whether the model was adapted to that sample's batch."""
    model.allow_shift = options.allow_shift
    positions, forecasts, adapted = [], [], np.zeros(len(cohort.batches), bool)
    for name in np.unique(cohort.batches).tolist():
        members, said = cohort.batches == name, list[str]()
        batch = cohort.rows(members).blinded()
        features, controls = batch.samples.features, None if batch.outcome is None else _as_y(model, batch.outcome)
        try:
            fitted = model.for_new_samples(
                features, batch.samples.scale, options.align, options.max_missing, said, controls=controls
            )
        finally:
            notes += [f"Batch {name!r}: {note}" if name else note for note in said]
        positions.append(np.flatnonzero(members))
        forecasts.append(forecast(fitted, features))
        adapted[members] = fitted.adapted_
    return np.concatenate(forecasts)[np.concatenate(positions).argsort()], adapted


def predict_files(
    model: Any, source: CohortOptions, options: PredictOptions, notes: list[str], reasons: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A row per new sample, with the columns that suit the model's endpoint; and so many `reasons` for each."""
    kind = model.target_.kind
    require_suited(kind, options)
    cohort = NewCohort.read(model, source, options, notes, scored=False)
    coverage = options.coverage or DEFAULT_COVERAGE
    times = survival_times(model, options.horizon, notes) if kind == SURVIVAL else []

    unlike, explained = set[str](), list[pd.DataFrame]()

    def forecast(fitted: Any, rows: pd.DataFrame) -> np.ndarray:
        unlike.update(rows.index[fitted.unlike_training(rows)])
        if reasons:
            explained.extend(top_reasons(fitted, rows, reasons))
        if kind == CLASSES:
            return fitted.predict_proba(rows)
        more = fitted.predict_interval(rows, coverage) if kind == CONTINUOUS else fitted.predict_survival(rows, times)
        return np.column_stack([fitted.predict(rows), more])

    forecasts, _ = forecast_cohort(model, cohort, options, forecast, notes)
    ids = cohort.samples.ids
    if kind == CLASSES:
        table = prediction_table(ids, [str(name) for name in model.classes_], forecasts)
    else:
        table = interval_table(ids, forecasts, coverage) if kind == CONTINUOUS else risk_table(ids, forecasts, times)
    are_unlike = table["sample"].isin(unlike).to_numpy()
    # A column appears only where it says something, so that a plain table keeps the columns that programs expect.
    for name, flags in {"is_control": cohort.controls, "unlike_training": are_unlike}.items():
        if flags.any():
            table[name] = np.where(flags, "yes", "no")
    if are_unlike.any():
        notes.append(describe_unlike(table["sample"][are_unlike].tolist(), len(table)))
    return table, reasons_table(table, pd.concat(explained), kind) if reasons else None


def describe_unlike(ids: list[str], samples: int) -> str:
    return (
        f"{len(ids):,} of the {samples:,} samples {'is' if len(ids) == 1 else 'are'} unlike all training samples, "
        f"which makes a prediction less sure than it seems: {listed(ids)}. See the column unlike_training."
    )


def require_suited(kind: str, options: PredictOptions) -> None:
    """Refuse an option that is for another kind of model."""
    kinds = {"class_names": CLASSES, "coverage": CONTINUOUS, "horizon": SURVIVAL, "time_factor": SURVIVAL}
    if wrong := [name for name in kinds if getattr(options, name) and kinds[name] != kind]:
        raise ValueError(f"--{wrong[0].replace('_', '-')} is not for a model of {_predicts(kind)}. Leave it out.")


def survival_times(model: Any, asked: tuple[float, ...], notes: list[str]) -> list[float]:
    """Those that were asked for, or else round times by which a quarter, a half and most training events were seen."""
    times, events = training_values(model).T
    if late := [f"{time:g}" for time in asked if time > times.max()]:
        raise ValueError(
            f"--horizon {', '.join(late)} is past the training samples' follow-up, of which the model knows nothing. "
            f"Give a time up to {times.max():g}, in the unit of {model.label_names_[-1]!r}."
        )
    if asked:
        return sorted(set(asked))
    notes.append(f"Survival is given at times in the unit of {model.label_names_[-1]!r} (--horizon).")
    quartiles = np.quantile(times[events == 1], _EVENT_QUARTILES)
    return sorted({min(float(f"{time:.2g}"), float(times.max())) for time in quartiles})


def training_values(model: Any) -> np.ndarray:
    return model.target_.learn(model.training_data()[1])[1]


def _predicts(kind: str) -> str:
    return {CLASSES: "classes", CONTINUOUS: "a number", SURVIVAL: "survival"}[kind]


def _outcome_columns(model: Any, asked: LabelOptions) -> LabelOptions:
    """By default they have the names that they had in training."""
    kind, names = model.target_.kind, model.label_names_
    if (asked.label or asked.classes) if kind == SURVIVAL else (asked.time or asked.event or asked.event_value):
        wanted = "--time and --event" if kind == SURVIVAL else "--label"
        raise ValueError(f"The model predicts {_predicts(kind)}, so name the outcome with {wanted}.")
    if kind == SURVIVAL:
        return replace(asked, event=asked.event or names[0], time=asked.time or names[1])
    label = asked.label or (names[0] if names else CLS_LABEL if is_cls(asked.samples) else None)
    return replace(asked, label=label, label_type="classes" if kind == CLASSES else "numbers")


def _read_features(model: Any, source: CohortOptions, notes: list[str], keep_unlisted: bool) -> NewSamples:
    if not hasattr(model, "feature_names_in_"):
        raise ValueError("The model was fitted on columns without names, so none can be found in a file.")
    trained, types = model.measurement_ or Measurement("general"), model.levels_
    if trained.kind == "general":  # a column that the model does not use may hold anything
        types = {name: types[name] for name in model.selected_features_}
    samples = read_new_samples(source, types, trained, notes, keep_unlisted)
    genes = gene_names(source.features.hgnc) if trained.kind == "genes" else None
    spellings = model_spellings(samples.features.columns, types, genes)
    features = samples.features.rename(columns=spellings)
    if isinstance(model, Signature):
        features = model.normalised(features, samples.scale, notes)
    return replace(samples, features=features)


def _read_outcome(
    model: Any, samples: NewSamples, asked: LabelOptions, options: PredictOptions, notes: list[str]
) -> tuple[Outcome, dict[str, int]]:
    """In the model's spelling and unit; and the sizes of the classes that the model does not have."""
    for name in (name for name in asked.outcome_columns if name in model.label_names_):
        if all(table.find(name) is None for table in samples.tables):
            flag = "--time and --event" if asked.time else "--label"
            raise ValueError(
                f"The model was fitted on the column {name!r}, which is not among {listed(samples.tables[0].header)}. "
                f"Name this cohort's outcome with {flag}{'' if asked.samples else ', and its sheet with --samples'}."
            )
    outcome = read_outcome(samples.tables, samples.ids, asked, notes)
    if outcome.endpoint == CLASSES:
        classes = [str(name) for name in model.classes_]
        labels, others = in_model_spelling(outcome.values, classes, options.class_names, bool(asked.classes), notes)
        return replace(outcome, values=labels), others
    if outcome.endpoint == SURVIVAL:
        names, times = (outcome.names[0], model.label_names_[-1]), (outcome.values[:, 0], training_values(model)[:, 0])
        factor = options.time_factor or time_factor(names, times, notes)
        titles = outcome.names if factor == 1 else (names[1], outcome.names[1])
        outcome = replace(outcome, names=titles, values=outcome.values * [factor, 1])
    return outcome, {}


def _as_y(model: Any, outcome: Outcome) -> Any:
    """A model from Python may have numbers or booleans for classes, which a sheet holds as text."""
    if outcome.endpoint != CLASSES:
        return np.asarray(outcome.y)
    classes = {str(name): name for name in model.classes_}
    return np.array([classes.get(label) for label in outcome.values], object)
