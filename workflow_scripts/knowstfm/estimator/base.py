"""What the estimators share, whatever they predict."""

import warnings
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from knowstfm.adapt.finetune import TuningReport, finetune_many
from knowstfm.estimator.explanation import explain_readings
from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.inputs import (
    as_pandas,
    as_table,
    check_row_order,
    in_fitted_order,
)
from knowstfm.estimator.new_cohort import (
    aligned_to,
    control_memberships,
    require_enough,
    with_shared_columns,
)
from knowstfm.estimator.new_rows import by_name, encode_new_rows
from knowstfm.estimator.parameters import Parameters
from knowstfm.estimator.preparation import prepare
from knowstfm.estimator.reader import Reading
from knowstfm.estimator.routing import Router, calls_for_aligning
from knowstfm.estimator.signature import Signature
from knowstfm.estimator.signature_formula import fit_linear_models
from knowstfm.estimator.storage import read_model, write_model
from knowstfm.estimator.unlike import unlike_rows
from knowstfm.features.normalisation import Measurement
from knowstfm.io.messages import listed
from knowstfm.models.backbone import Backbone, Predictor
from knowstfm.models.device import choose_device
from knowstfm.models.task import with_gradients
from knowstfm.targets.base import Target

DENSE_CELLS = 20_000_000  # of a sparse matrix of new rows, at a time


class KnowsTFMEstimator(Parameters):
    """Encoding, selection, knowledge, tuning and storage. A subclass names its `Target`, and reads the outputs."""

    _target_type: type[Target]

    def fit(self, X: Any, y: ArrayLike, measurement: Measurement | None = None, batches: Any = None) -> Self:
        """Encode and select columns, bring the graph and evidence to them, tune if asked, and keep the rows as context.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (samples, columns)
            Numbers, gaps and text categories. Expression should be on a log scale, unscaled and unselected.
        y : array-like of shape (samples,)
            The labels, the numbers, or the events and times. A series or data frame must be in the order of X.
        measurement : Measurement, optional
            How X was normalised, so that raw samples can be treated alike. `knowstfm fit` gives it.
        batches : array-like of shape (samples,), optional
            The cohort or run of each row. Their offsets are removed, so that only differences within them are learnt.

        Returns
        -------
        self
        """
        fit_together([self], [X], [y], measurement, [batches])
        return self

    def for_cohort(self, X: Any, y: Any = None) -> Self:
        """A fitted copy for a new cohort as a whole: for its genes, its offsets and its unknown class shares.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            On any platform or scale. A data frame may lack some of the columns, and have others.
        y : array-like of shape (samples,), optional
            The outcomes of a few controls, which settle the offset, and None or NaN for the other rows.

        Returns
        -------
        A new estimator. Its `cohort_notes_` say what was done, and `adapted_` whether the cohort needed aligning.
        """
        check_is_fitted(self)
        X, y = as_pandas(X), as_pandas(y)
        check_row_order(X, y)
        has_names = isinstance(X, pd.DataFrame) and X.columns.isin(self._table.columns).any()
        table = as_table(X) if has_names else self._table_of(X).set_axis(self._table.columns, axis=1)
        return self._for_cohort(table, y, False, None, [])

    def for_new_samples(
        self,
        features: pd.DataFrame,
        scale: str | None,
        align: bool | None,
        max_missing: float | None,
        notes: list[str],
        controls: Any = None,
    ) -> Self:
        """`for_cohort` as the commands call it, for the normalised `features` of a file.

        Parameters
        ----------
        features : data frame
        scale : {"counts", "linear", "log"} or None
            What their file held. Counts are normalised again, over the genes that both cohorts have.
        align : bool or None
            Whether to remove the cohort's offsets. None does so where its genes differ from the training rows'.
        max_missing : float or None
            The share of the columns, and of their importance, that may be absent.
        notes : list of str
            What was done is added to it.
        controls : array-like, optional
            As `y` in `for_cohort`.
        """
        fitted = self._table
        require_enough(fitted, features, lambda: self._predictor.importances, max_missing, notes)
        # Other units in a general table are the user's to convert, since aligning assumes the training mix of outcomes.
        if align is None and controls is None and (self.allow_shift or not fitted.genes.any()):
            align = False
        are_counts = fitted.measurement is not None and scale == fitted.measurement.scale == "counts"
        return self._for_cohort(features, controls, are_counts, align, notes)

    def explain(self, X: Any, baseline: bool = False) -> pd.DataFrame:
        """How far each column moves each row's score: the log odds of its predicted class, its number, or its risk.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            As in `predict`.
        baseline : bool
            Begin with a column "(baseline)", the score of the average training row. A row then adds up to its score.

        Returns
        -------
        data frame of shape (samples, the model's columns)
        """
        ids, offsets = self._table_of(X).index, self._log_weights(with_cohort=True)
        return explain_readings(self._table, self._readings(X), ids, offsets, baseline)

    def unlike_training(self, X: Any) -> np.ndarray:
        """For each row of X, whether it is unlike all training rows. After `for_cohort`, it is aligned first."""
        table = self._table_of(X)
        return unlike_rows(self._table, self._router.reader, encode_new_rows(self._table, table, warn=False))

    def signature(self, size: int) -> Signature:
        """A linear model of a few columns, chosen from the training rows and the evidence, with its formula.

        Parameters
        ----------
        size : int
            From 1 to 100. The covariates come on top.
        """
        return self.signatures([size])[0]

    def signatures(self, sizes: Sequence[int]) -> list[Signature]:
        """A `signature` of each size, in little more than the time of the largest."""
        check_is_fitted(self)
        return list(map(Signature, fit_linear_models(self._table, sizes, self.label_names_, self._log_weights())))

    @cached_property
    def model_(self) -> Backbone:
        """A copy of the backbone, tuned or not."""
        check_is_fitted(self)
        return deepcopy(self._model)

    @property
    def adapted_(self) -> bool:
        """Whether `for_cohort` has aligned it to a cohort."""
        check_is_fitted(self)
        return self._table.is_aligned

    @property
    def feature_importances_(self) -> np.ndarray:
        """For each input column, how far it moves the training rows' predictions. They sum to 1."""
        check_is_fitted(self)
        importances = np.zeros(self.n_features_in_)
        importances[self._table.kept] = self._predictor.importances
        return importances

    @property
    def levels_(self) -> dict[Any, list[str] | None]:
        """For each input column, its categories, or None if it holds numbers."""
        check_is_fitted(self)
        return {name: self._table.encoder.levels.get(at) for at, name in enumerate(self._table.columns)}

    @property
    def target_(self) -> Target:
        """What is predicted, with its metric and its baselines."""
        check_is_fitted(self)
        return self._table.target

    @property
    def label_names_(self) -> tuple[str, ...]:
        """The name that y had, if any."""
        check_is_fitted(self)
        return () if self._table.label_name is None else (self._table.label_name,)

    def training_data(self, as_given: bool = False) -> tuple[pd.DataFrame, np.ndarray]:
        """The training rows, as the model holds them. Their ids are not kept.

        Parameters
        ----------
        as_given : bool
            With the offsets of their batches.

        Returns
        -------
        X : data frame
            The `selected_features_`, as numbers or as text categories.
        y : array
            As `fit` takes it.
        """
        check_is_fitted(self)
        return self._table.decoded_rows(as_given), self._table.target.to_y(self._table.training.labels.copy())

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file. It holds the training rows and labels, so share it as you would the data.

        Parameters
        ----------
        path : str or path
        """
        check_is_fitted(self)
        write_model(path, self.get_params(deep=False), self._table, self._model, self.tuning_)

    @classmethod
    @with_gradients()
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        """Read what `save` or `knowstfm fit` wrote. No code in the file is run.

        Parameters
        ----------
        path : str or path
        device : str
            Where the model is to run.

        Returns
        -------
        The fitted estimator.
        """
        parameters, fitted, model, tuning = read_model(path, cls._target_type)
        loaded = cls(**parameters, device=device)
        loaded._adopt(fitted, model.to(choose_device(device)), tuning, lazily=True)
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    @property
    def _predictor(self) -> Predictor:
        return self._router.reader.predictor

    def _log_weights(self, with_cohort: bool = False) -> np.ndarray | None:
        """What a classifier adds to its logits."""
        return None

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        """What a user is given for the backbone's (..., outputs)."""
        return outputs[..., 0]

    def _outputs(self, X: Any) -> np.ndarray:
        """The backbone's, (rows, outputs). Each row's depend on that row alone."""
        if sparse.issparse(X) and X.ndim == 2 and X.shape[0] > (step := max(DENSE_CELLS // max(X.shape[1], 1), 1)):
            X = X.tocsr()
            return np.concatenate([self._outputs(X[start : start + step]) for start in range(0, X.shape[0], step)])
        members, outputs = [], []
        for reading in self._readings(X):
            members.append(reading.members)
            if reading.predictor is None:
                outputs.append(np.tile(self._table.uninformed_outputs(), (len(reading.members), 1)))
            else:
                outputs.append(reading.predictor.outputs(reading.rows).double().cpu().numpy())
        return np.concatenate(outputs)[np.concatenate(members).argsort()]

    def _readings(self, X: Any) -> Iterator[Reading]:
        table = self._table_of(X)
        return self._router.readings(table, self.allow_shift)

    def _table_of(self, X: Any) -> pd.DataFrame:
        """X under the model's columns."""
        check_is_fitted(self)
        if self._router.can_match_by_name(X := as_pandas(X)):
            return by_name(self._table, as_table(X))
        table = in_fitted_order(X, self._table.columns)
        if not table.columns.equals(self._table.columns):
            validate_data(self, table, reset=False, skip_check_array=True)
        return table

    @with_gradients()
    def _for_cohort(self, table: pd.DataFrame, y: Any, are_counts: bool, align: bool | None, notes: list[str]) -> Self:
        fitted = with_shared_columns(self._table, table, are_counts, notes)
        rows = encode_new_rows(fitted, by_name(fitted, table), warn=False)
        controls = control_memberships(fitted, y, len(rows))
        if align is None:
            align = not np.isnan(controls).all() or calls_for_aligning(fitted, self._model, rows, notes)
        adapted = copy(self)
        adapted._adopt(aligned_to(fitted, rows, controls, notes) if align else fitted, self._model, self.tuning_)
        adapted.cohort_notes_ = list(notes)
        return adapted

    def _check_settings(self, fitted: FittedTable) -> None:
        """Refuse a subclass's own settings, where they do not suit the labels."""

    def _adopt(self, fitted: FittedTable, model: Backbone, tuning: TuningReport | None, lazily: bool = False) -> None:
        router = Router(fitted, model)
        if not lazily:
            _ = router.reader  # a fit does its work at once, and a failed one changes nothing
        if set(map(type, fitted.columns.tolist())) == {str}:  # scikit-learn would take a tenth of the fit to see that
            self.feature_names_in_, self.n_features_in_ = np.array(fitted.columns, object), len(fitted.columns)
        else:
            nothing = pd.DataFrame(np.empty((0, len(fitted.columns))), columns=fitted.columns)
            validate_data(self, nothing, skip_check_array=True)
        self._table, self._router = fitted, router
        self.cohort_notes_: list[str] = []
        self.__dict__.pop("model_", None)
        self.measurement_, self._model, self.tuning_ = fitted.measurement, model, tuning
        self.n_steps_ = tuning.steps if tuning else 0
        self.selected_features_ = fitted.columns[fitted.kept].to_numpy()
        self.dropped_features_ = fitted.columns[fitted.dropped].to_numpy()
        self.feature_graph_, self.evidence_notes_ = fitted.training.graph, list(fitted.evidence_notes)


@with_gradients()
def fit_together(
    estimators: Sequence[KnowsTFMEstimator],
    tables: Sequence[Any],
    labels: Sequence[ArrayLike],
    measurement: Measurement | None = None,
    batches: Sequence[Any] | None = None,
) -> None:
    """Fit each estimator on its table. They share one `model`, and tuning runs of one shape share their passes.

    Parameters
    ----------
    estimators : sequence of estimators
        They are fitted in place.
    tables, labels : sequences
        `X` and `y` for each.
    measurement : Measurement, optional
        As in `fit`.
    batches : sequence, optional
        As in `fit`, for each.

    Examples
    --------
    >>> from knowstfm import KnowsTFMClassifier
    >>> X, y = np.random.default_rng(0).normal(size=(20, 4)), np.arange(20) % 2
    >>> models = [KnowsTFMClassifier(adaptation="lora", max_steps=2, random_state=seed) for seed in range(2)]
    >>> fit_together(models, [X, X], [y, y])
    >>> [model.n_steps_ for model in models]
    [2, 2]
    """
    if any((each.model, each.device) != (estimators[0].model, estimators[0].device) for each in estimators):
        raise ValueError("Estimators that are fitted together need the same model and device.")
    given = zip(estimators, tables, labels, batches or [None] * len(tables), strict=True)
    prepared = [prepare(each, X, y, measurement, its_batches) for each, X, y, its_batches in given]
    jobs = [job for _, _, job in prepared if job is not None]
    tuned = iter(finetune_many(prepared[0][1], jobs) if jobs else ())
    for each, (fitted, model, job) in zip(estimators, prepared, strict=True):
        if len(fitted.dropped):
            names = listed(fitted.columns[fitted.dropped])
            warnings.warn(f"Left out as empty, constant or ids: {names}. See dropped_features_.", stacklevel=4)
        each._adopt(fitted, *((model, None) if job is None else next(tuned)))
