"""A signature's arithmetic and its wording. Shapes: N rows, T terms, S scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from knowstfm.estimator.fitted import FittedTable, TrainingRows
from knowstfm.estimator.signature_scale import UNITS, Library
from knowstfm.estimator.signature_search import Formula, find_formulas, term_values
from knowstfm.features.encoding import Encoder
from knowstfm.features.platforms import Alignment, column_means, deviations

MAX_SIZE = 100
# The model is rounded, so that the printed formula is all of it. An intercept's digits count from the scores' spread.
WEIGHT_DIGITS, INTERCEPT_DIGITS = 4, 5
LEAST_DISTANCE, MARGIN = 2.5, 1.2  # a row is unlike beyond so many deviations, and so many times the furthest known


class SignatureTable(FittedTable):
    """The training rows of a signature's columns, and of no others."""

    @property
    def is_profile(self) -> bool:
        """Genes that were picked for following the outcome change their order with it."""
        return False


@dataclass(frozen=True)
class LinearModel:
    table: SignatureTable
    formula: Formula  # in the outcome's unit. Of two classes, it scores only the second, against the first
    library: Library
    label_names: tuple[str, ...]
    class_weight: str | None = None  # how the intercepts weigh the classes: as in training, "balanced" or "given"
    rows_as_given: np.ndarray | None = None  # with the offsets of their batches, if they had any
    is_moved: bool = False  # to the scale of another cohort

    @cached_property
    def known(self) -> np.ndarray:
        """The training rows' terms."""
        return term_values(self.table.training.rows, self.formula.columns, self.formula.levels)

    @property
    def slopes(self) -> np.ndarray:
        """(T, S), with a score for every class."""
        return self._of_every_class(self.formula.weights)

    def departures(self, rows: np.ndarray) -> np.ndarray:
        """(N, T): the terms less their training means."""
        return np.nan_to_num(term_values(rows, self.formula.columns, self.formula.levels) - column_means(self.known))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(N, S): a logit for every class, the number, or the risk."""
        values = self.departures(rows) + column_means(self.known)
        return self._of_every_class(values @ self.formula.weights + self.formula.intercepts)

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """(N,): the root mean square of the terms' z scores."""
        return np.sqrt(np.square(self.departures(rows) / deviations(self.known)[1]).mean(axis=1))

    @cached_property
    def most_distance(self) -> float:
        return round(max(LEAST_DISTANCE, MARGIN * float(self.distances(self.table.training.rows).max())), 2)

    def moved(self, alignment: Alignment) -> Self:
        """On the scale of the cohort that `alignment` brings to the training rows'."""
        table, formula = self.table, self.formula
        rows, gains = table.training.rows.copy(), np.ones(len(table.columns))
        rows[:, table.movable] = (rows[:, table.movable] - alignment.anchor) / alignment.gains + alignment.centre
        gains[table.movable] = alignment.gains
        moved = replace(self, table=replace(table, training=replace(table.training, rows=rows)), rows_as_given=None)
        return replace(moved, is_moved=True).rounded(formula.weights * gains[formula.columns, None], self._average)

    def without(self, columns: np.ndarray) -> Self:
        """With the masked `columns` at their training means, and so no longer needed."""
        terms, places = ~columns[self.formula.columns], np.cumsum(~columns) - 1
        formula = replace(self.formula, columns=places[self.formula.columns[terms]], levels=self.formula.levels[terms])
        narrower = replace(self, table=narrowed(self.table, np.flatnonzero(~columns)), formula=formula)
        return replace(narrower, rows_as_given=None).rounded(self.formula.weights[terms], self._average)

    def rounded(self, weights: np.ndarray, average: np.ndarray) -> Self:
        """With these weights, and the intercepts at which the mean training row scores `average`."""
        weights = np.vectorize(lambda weight: float(f"{weight:.{WEIGHT_DIGITS}g}"))(weights)
        spread = (self.departures(self.table.training.rows) @ weights).std()
        decimals = INTERCEPT_DIGITS - int(np.ceil(np.log10(spread or 1)))
        intercepts = np.round(average - column_means(self.known) @ weights, decimals)
        return replace(self, formula=replace(self.formula, weights=weights, intercepts=intercepts))

    def term_names(self) -> list[Any]:
        columns, levels = self.table.columns, self.table.encoder.levels
        terms = zip(self.formula.columns.tolist(), self.formula.levels.tolist(), strict=True)
        return [columns[at] if level < 0 else f"[{columns[at]} is {levels[at][level]}]" for at, level in terms]

    def score_names(self) -> list[str]:
        classes = self.table.target.class_names
        if classes is None:
            return ["risk" if self.table.target.kind == "survival" else self.table.label_name or "prediction"]
        return [f"log odds of {classes[1]}"] if len(classes) == 2 else [f"score of {name}" for name in classes]

    def text(self) -> str:
        lines, formula = [], self.formula
        names = [  # HLA-A is no difference, and an Entrez id no factor
            name if level >= 0 or str(name).isidentifier() else f"`{name}`"
            for name, level in zip(self.term_names(), formula.levels, strict=True)
        ]
        for score, intercept, weights in zip(self.score_names(), formula.intercepts, formula.weights.T, strict=True):
            lines.append(f"{score} = {intercept:z.15g}")
            terms = zip(weights, names, strict=True)
            lines += [f"  {'-' if weight < 0 else '+'} {abs(weight):g} * {name}" for weight, name in terms]
        return "\n".join(lines)

    def reading(self) -> str:
        """How to get from the scores to a prediction, in words."""
        classes = self.table.target.class_names
        if classes is None and self.table.target.kind == "survival":
            return "The risk is a log relative hazard: the higher it is, the sooner the event is expected."
        if classes is None:
            return "The formula gives the prediction itself."
        if len(classes) == 2:
            return f"Log odds above 0 predict {classes[1]}, and others predict {classes[0]}."
        return "The class with the highest score is predicted."

    def scale_note(self) -> str:
        measurement, categories = self.table.measurement, (self.formula.levels >= 0).any()
        if self.is_moved:
            note = "Values must be on the scale of the cohort that the signature was moved to."
        elif self.table.genes.any():
            note = f"Genes must be given as {UNITS[(measurement and measurement.scale) or 'log']}."
        else:
            note = "Values must be in the training samples' units."
        return note + " A term in brackets is 1 if it is true, and otherwise 0." * bool(categories)

    @property
    def _average(self) -> np.ndarray:
        return self.formula.intercepts + column_means(self.known) @ self.formula.weights

    def _of_every_class(self, scores: np.ndarray) -> np.ndarray:
        is_pair = self.table.target.class_names is not None and scores.shape[1] == 1
        return np.hstack([np.zeros_like(scores), scores]) if is_pair else scores


def fit_linear_models(
    fitted: FittedTable, sizes: Sequence[int], label_names: tuple[str, ...], log_weights: np.ndarray | None = None
) -> list[LinearModel]:
    """One of each size. `log_weights` are those by which a classifier multiplies its probabilities."""
    offered, labels = int((~fitted.training.covariates).sum()), fitted.training.labels
    for size in sizes:
        if isinstance(size, bool) or not isinstance(size, Integral) or not 1 <= size <= min(MAX_SIZE, offered):
            limit = f"the model has {offered} besides its covariates" if offered < MAX_SIZE else f"at most {MAX_SIZE}"
            raise ValueError(f"A signature cannot have {size!r} features: it needs a whole number from 1, and {limit}.")
    unit, origin, class_weight = 1.0, np.zeros(1), None
    if fitted.target.kind == "continuous":
        unit, origin = labels.std(), labels.mean(keepdims=True)
    elif log_weights is not None:
        origin = np.log(np.bincount(labels)) + log_weights
        origin -= origin.mean()
        class_weight = None if not log_weights.any() else "given" if np.abs(origin).max() > 1e-9 else "balanced"
    library, models = Library.of(fitted), []
    for formula in find_formulas(fitted, sizes):
        weights, average, left_out = unit * formula.weights, unit * formula.intercepts, unit * formula.left_out + origin
        columns = np.array(list(dict.fromkeys(formula.columns.tolist())))
        average += origin + column_means(term_values(fitted.training.rows, formula.columns, formula.levels)) @ weights
        if weights.shape[1] == 2:
            weights, average, left_out = np.diff(weights), np.diff(average), np.diff(left_out)
        places = (formula.columns[:, None] == columns).argmax(axis=1)
        own, as_given = replace(formula, columns=places, left_out=left_out), None
        if fitted.batches is not None:
            few = fitted.of_columns(np.isin(np.arange(len(fitted.kept)), columns))
            as_given = few.training.rows.astype(float)
            assert few.batches is not None
            as_given[:, few.movable] = few.batches.offsets.undo(as_given[:, few.movable], few.batches.codes)
            as_given = as_given[:, columns.argsort().argsort()]
        model = LinearModel(narrowed(fitted, columns), own, library, label_names, class_weight, as_given)
        models.append(model.rounded(weights, average))
    return models


def narrowed(fitted: FittedTable, positions: np.ndarray) -> SignatureTable:
    """`positions` are among the kept columns."""
    names, training, measurement = fitted.columns[fitted.kept[positions]], fitted.training, fitted.measurement
    levels = {at: fitted.encoder.levels.get(int(column)) for at, column in enumerate(fitted.kept[positions])}
    rows = training.rows[:, positions].astype(float)
    if measurement is not None:
        measurement = replace(measurement, covariates=tuple(name for name in measurement.covariates if name in names))
    return SignatureTable(
        columns=names,
        target=fitted.target,
        encoder=Encoder({at: each for at, each in levels.items() if each is not None}),
        kept=np.arange(len(names)),
        dropped=np.arange(0),
        training=TrainingRows(
            rows, training.labels, training.categorical[positions], None, training.covariates[positions]
        ),
        measurement=measurement,
        label_name=fitted.label_name,
        covariate_names=tuple(name for name in fitted.covariate_names if name in names),
        seems_expression=fitted.seems_expression,
    )
