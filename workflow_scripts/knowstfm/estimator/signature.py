"""A linear model of a few genes, for a lab that measures only those."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from knowstfm.estimator.explanation import as_contributions, log_odds
from knowstfm.estimator.inputs import as_pandas, as_table, check_row_order
from knowstfm.estimator.new_cohort import aligned_to, control_memberships
from knowstfm.estimator.new_rows import TrainingRange
from knowstfm.estimator.signature_formula import LinearModel
from knowstfm.estimator.signature_scale import scale_difference
from knowstfm.estimator.signature_sheet import write_spreadsheet
from knowstfm.estimator.signature_storage import read_signature, write_signature
from knowstfm.io.messages import listed
from knowstfm.targets.survival_statistics import survival_curves

MOST_GAPS = 0.5  # of one sample's columns, unless a training sample had more


class Signature:
    """A fitted linear model that picks its few columns from a table by name. `model.signature(size)` makes one.

    Genes must be on the training samples' log scale, since so few cannot be normalised. Values on another scale are
    refused; `for_cohort` moves the formula to it. A gap counts as the training mean.

    Attributes
    ----------
    selected_features_ : its columns, best first, and then the covariates.
    formula : the whole model, as text.
    weights_ : data frame of terms x scores, in the columns' own units.
    intercepts_ : one for each score.
    scale_note, reading : sentences on what the values must be, and on what the formula's result means.
    allow_shift : bool. Set it to predict values that lie far from the training samples'.

    Examples
    --------
    >>> from knowstfm import KnowsTFMClassifier
    >>> from knowstfm.data.simulated import Simulation, simulate_panel
    >>> genes = simulate_panel(0, Simulation(samples=60, effect=3)).set_index("sample")
    >>> response = genes.pop("label")
    >>> signature = KnowsTFMClassifier().fit(genes[:40], response[:40]).signature(5)
    >>> measured = genes[40:][signature.selected_features_]
    >>> measured.shape, bool((signature.predict(measured) == response[40:]).mean() > 0.8)
    ((20, 5), True)
    """

    def __init__(self, linear: LinearModel, allow_shift: bool = False) -> None:
        self._linear, self._table, self.allow_shift = linear, linear.table, allow_shift
        table = linear.table
        self.selected_features_ = self.feature_names_in_ = table.columns.to_numpy()
        self.levels_ = {name: table.encoder.levels.get(at) for at, name in enumerate(table.columns)}
        self.target_, self.measurement_, self.label_names_ = table.target, table.measurement, linear.label_names
        self.covariates, self.class_weight = list(table.covariate_names), linear.class_weight
        self.formula, self.reading, self.scale_note = linear.text(), linear.reading(), linear.scale_note()
        self.weights_ = pd.DataFrame(linear.formula.weights, linear.term_names(), linear.score_names())
        self.intercepts_ = pd.Series(linear.formula.intercepts, linear.score_names())
        self.adapted_, self.cohort_notes_ = False, list[str]()
        if table.target.class_names is not None:
            self.classes_ = table.target.to_y(np.arange(table.target.outputs))

    def __repr__(self) -> str:
        return self.formula

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, number or risk.

        Parameters
        ----------
        X : data frame, or array with the columns of `selected_features_`
            A data frame may have any other columns too.
        """
        scores = self._linear.scores(self._checked_rows(X))
        return scores[:, 0] if self.target_.class_names is None else self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """(samples, classes): the probability of each of `classes_`. X is as in `predict`."""
        self._require_kind("classes", "predict_proba")
        return softmax(self._linear.scores(self._checked_rows(X)), axis=1)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """(samples, 2): a range that held the share `coverage` of the training samples, when they were held out."""
        self._require_kind("continuous", "predict_interval")
        if not 0 < coverage < 1:
            raise ValueError(f"coverage must be a share between 0 and 1, such as 0.9, not {coverage!r}.")
        left_out = self._linear.formula.left_out[:, 0]
        errors = abs(self._table.training.labels - left_out)
        return self.predict(X)[:, None] + np.quantile(errors, coverage, method="weibull") * np.array([-1, 1])

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """(samples, times), or (samples,) for one number: the chance of being without the event at those times."""
        self._require_kind("survival", "predict_survival")
        asked, labels = np.asarray(times, float), self._table.training.labels
        if asked.ndim > 1 or not ((asked >= 0) & (asked <= labels[:, 0].max())).all():
            raise ValueError(f"times must lie between 0 and the longest training time, {labels[:, 0].max():g}.")
        curves = survival_curves(self.predict(X), np.atleast_1d(asked), self._linear.formula.left_out[:, 0], labels)
        return curves if asked.ndim else curves[:, 0]

    def explain(self, X: Any, baseline: bool = False) -> pd.DataFrame:
        """Each row's contributions by column, as in the estimators' `explain`."""
        rows, linear = self._checked_rows(X), self._linear
        scores, average = linear.scores(rows), linear.scores(np.full(rows.shape, np.nan))
        towards, start, end = np.ones_like(scores), average[:, 0], scores[:, 0]
        if self.target_.class_names is not None:
            called = scores.argmax(axis=1)
            (start, first), (end, last) = log_odds(average, called), log_odds(scores, called)
            towards = (first + last) / 2
        shares = np.zeros(rows.shape)
        np.add.at(shares.T, linear.formula.columns, (linear.departures(rows) * (towards @ linear.slopes.T)).T)
        return as_contributions(shares, start, end, self._frame(X).index, self._table.columns, baseline)

    def unlike_training(self, X: Any) -> np.ndarray:
        """For each row, whether its values lie further from the training means than any training sample's do."""
        return self._linear.distances(self._rows(self._frame(X))) > self._linear.most_distance

    def for_cohort(self, X: Any, y: Any = None) -> Self:
        """The same signature for a cohort on another platform or scale, with a formula in that cohort's units.

        Parameters
        ----------
        X : data frame of 10 samples or more, or fewer with controls
            Higher values must still mean more of a gene, so negate qPCR cycles.
        y : array-like of shape (samples,), optional
            The outcomes of a few controls, which settle the offset, and None or NaN for the other rows.
        """
        check_row_order(as_pandas(X), as_pandas(y))
        return self._aligned(self._rows(self._frame(X)), as_pandas(y), [])

    def for_new_samples(
        self,
        features: pd.DataFrame,
        scale: str | None,
        align: bool | None,
        max_missing: float | None,
        notes: list[str],
        controls: Any = None,
    ) -> Self:
        """As the estimators' method, for the `features` that `normalised` gave. It aligns only when asked to."""
        columns, rows = self._table.columns, self._rows(features.reindex(columns=self._table.columns))
        by_chance = columns.isin(features.columns) & np.isnan(self._table.training.rows).any(axis=0)
        absent = np.isnan(rows).all(axis=0) & ~by_chance
        if absent.all() or absent.mean() > (max_missing or 0) + 1e-9:
            share = np.ceil(100 * absent.mean()) / 100
            way_out = f" To count them as at their training means, pass --max-missing {share:g}." * (not absent.all())
            raise ValueError(
                f"The signature needs {listed(columns[absent], 10)}, which the new samples lack. They have "
                f"{listed(features.columns, 3)}. For other gene ids give --hgnc, for probes --platform, and for a "
                f"sheet's columns --samples.{way_out}"
            )
        notes.append(f"{(~absent).sum()} of the signature's {len(columns)} features were matched by name.")
        signature = self
        if absent.any():
            notes.append(f"The others count as at their training means: {listed(columns[absent], 10)}.")
            signature = type(self)(self._linear.without(absent), self.allow_shift)
        return signature._aligned(rows[:, ~absent], controls, notes) if align or controls is not None else signature

    def normalised(self, features: pd.DataFrame, scale: str | None, notes: list[str]) -> pd.DataFrame:
        """The `features` of a file that held the `scale`, with counts normalised as the training samples' were."""
        if scale != "counts" or self.measurement_ is None or not self._table.genes.any():
            return features
        genes = self.measurement_.are_genes(features.columns.to_numpy())
        return self._linear.library.normalised(features.loc[:, genes], notes).join(features.loc[:, ~genes])

    def training_data(self, as_given: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
        """The training rows of its columns, and their y. `as_given`, they have their batches' offsets."""
        table = self._table
        if as_given and self._linear.rows_as_given is not None:
            table = replace(table, training=replace(table.training, rows=self._linear.rows_as_given))
        return table.decoded_rows(), self.target_.to_y(table.training.labels.copy())

    def to_spreadsheet(self, path: str | PathLike[str]) -> None:
        """Write an .xlsx file whose formulas predict the samples that are typed in. It holds no training sample."""
        write_spreadsheet(path, self._linear)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file for `load_model`, `predict` and `validate`. It holds the `training_data`, without ids."""
        write_signature(path, self._linear)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` or `knowstfm fit --signature` wrote. No code in the file is run."""
        return cls(read_signature(path))

    def _aligned(self, rows: np.ndarray, y: Any, notes: list[str]) -> Self:
        table = aligned_to(self._table, rows, control_memberships(self._table, y, len(rows)), notes)
        assert table.cohort is not None and table.cohort.alignment is not None
        adapted = type(self)(self._linear.moved(table.cohort.alignment), self.allow_shift)
        adapted.adapted_, adapted.cohort_notes_ = True, list(notes)
        return adapted

    def _frame(self, X: Any) -> pd.DataFrame:
        X, columns = as_pandas(X), self._table.columns
        table = as_table(X)
        if not isinstance(X, pd.DataFrame) and table.shape[1] == len(columns) and not columns.isin(table.columns).all():
            return table.set_axis(columns, axis=1)
        if len(absent := columns[~columns.isin(table.columns)]):
            raise ValueError(f"X lacks the signature's {listed(absent, 10)}. Its columns are {listed(table.columns)}.")
        return table[columns]

    def _rows(self, table: pd.DataFrame, warn: bool = False) -> np.ndarray:
        return np.asarray(self._table.encoder.transform(table, self._table.kept, warn=warn), float)

    def _checked_rows(self, X: Any) -> np.ndarray:
        table, frame = self._table, self._frame(X)
        rows, known = self._rows(frame, warn=True), table.training.rows
        if not self.allow_shift:
            self._require_scale(rows)
            most = max(MOST_GAPS, np.isnan(known).mean(axis=1).max())
            if len(empty := frame.index[np.isnan(rows).mean(axis=1) > most]):
                raise ValueError(f"These samples lack over {most:.0%} of the signature's values: {listed(empty)}.")
        if (gaps := np.isnan(rows).any(axis=0) & ~np.isnan(known).any(axis=0)).any():
            warnings.warn(f"Gaps in {listed(table.columns[gaps])} count as the training mean.", stacklevel=3)
        return rows

    def _require_scale(self, rows: np.ndarray) -> None:
        table, linear = self._table, self._linear
        TrainingRange(table).require(rows, None)
        difference = scale_difference(table.training.rows[:, table.movable], table.strata, rows[:, table.movable])
        if table.genes.any() and difference and not self.adapted_:
            raise ValueError(
                f"These samples are on another scale or platform than the signature's training samples: {difference}. "
                f"The predictions would be wrong. {linear.scale_note()} For 10 samples or more, --align (in Python, "
                "`for_cohort`) moves the signature to their scale, if higher values still mean more of a gene. If the "
                "values are right as they are, pass --allow-shift (in Python, set `allow_shift`)."
            )

    def _require_kind(self, kind: str, method: str) -> None:
        if self.target_.kind != kind:
            raise ValueError(f"{method} is for a model of the kind {kind!r}, not {self.target_.kind!r}. Use predict.")
