"""What the estimators share, whatever they predict."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from knowstfm.adapt.finetune import TuningJob, TuningReport, finetune_many
from knowstfm.estimator.columns import find_covariates, fit_encoder, keep_columns, pool_evidence, project_graph
from knowstfm.estimator.fitted import FittedTable, TrainingRows
from knowstfm.estimator.inputs import (
    as_pandas,
    as_table,
    check_abilities,
    check_outcome_is_apart,
    check_row_order,
    check_size,
    in_fitted_order,
    resolve_model,
)
from knowstfm.estimator.new_rows import TrainingRange, encode_new_rows, shared_columns
from knowstfm.estimator.parameters import Parameters
from knowstfm.estimator.storage import read_model, write_model
from knowstfm.evidence.sources import load_evidence
from knowstfm.features.normalisation import Measurement
from knowstfm.io.messages import listed
from knowstfm.models.backbone import Backbone, Predictor
from knowstfm.models.device import choose_device
from knowstfm.models.task import with_gradients
from knowstfm.targets.base import Target


class KnowsTFMEstimator(Parameters):
    """Encoding, selection, knowledge, tuning and storage. A subclass names its `Target`, and reads the outputs."""

    _target_type: type[Target]

    def fit(self, X: Any, y: ArrayLike, measurement: Measurement | None = None) -> Self:
        """Encode and select columns, bring the graph and evidence to them, tune if asked, and keep the rows as context.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            Numbers, gaps and text categories. Expression should be on a log scale, unscaled and unselected.
        y : array-like of shape (samples,)
            The labels, the numbers, or the events and times. A series or data frame must be in the order of X.
        measurement : Measurement, optional
            How X was normalised, so that raw samples can be treated alike. `knowstfm fit` gives it.

        Returns
        -------
        self
        """
        fit_together([self], [X], [y], measurement)
        return self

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

    def training_data(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The training rows, as the model holds them. Their ids are not kept.

        Returns
        -------
        X : data frame
            The `selected_features_`, as numbers or as text categories.
        y : array
            As `fit` takes it.
        """
        check_is_fitted(self)
        return self._table.decoded_rows(), self._table.target.to_y(self._table.training.labels.copy())

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file. It holds the training rows and labels, so share it as you would the data.

        Parameters
        ----------
        path : str or path
        """
        check_is_fitted(self)
        write_model(path, self.get_params(deep=False), self._table, self.model_, self.tuning_)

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
        loaded._adopt(fitted, model.to(choose_device(device)), tuning)
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _outputs(self, X: Any) -> np.ndarray:
        """The backbone's, (rows, outputs). Each row's depend on that row alone."""
        check_is_fitted(self)
        table = in_fitted_order(as_pandas(X), self._table.columns)
        validate_data(self, table, reset=False, skip_check_array=True)
        rows = encode_new_rows(self._table, table)
        if not self.allow_shift:
            are_dates = [dtype.kind in "mM" for dtype in table.dtypes.iloc[self._table.kept]]
            self._range.require(rows, partial(self._calls, self._predictor), skipped=are_dates)
        return self._predictor.outputs(rows).double().cpu().numpy()

    def _cohort_outputs(
        self, features: pd.DataFrame, scale: str | None, max_missing: float, align: bool, notes: list[str]
    ) -> np.ndarray:
        fitted, rows = shared_columns(self._table, features, scale, self._predictor.importances, max_missing, notes)
        predictor = self._predictor if fitted is self._table else self.model_.condition(fitted.task())
        if align:
            rows = TrainingRange(fitted).aligned(rows)
            notes.append("Each feature was given its training mean and spread (--align).")
        elif not self.allow_shift:
            TrainingRange(fitted).require(rows, partial(self._calls, predictor))
            notes.append("No shift from the training samples was found that would change the predictions.")
        return predictor.outputs(rows).double().cpu().numpy()

    def _calls(self, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
        """The stratum that each row is predicted to be in."""
        raise NotImplementedError

    def _check_settings(self, fitted: FittedTable) -> None:
        """Refuse a subclass's own settings, where they do not suit the labels."""

    def _prepare(
        self, X: Any, y: Any, measurement: Measurement | None
    ) -> tuple[FittedTable, Backbone, TuningJob | None]:
        """All of a fit that comes before tuning. It changes nothing, so a refused fit leaves the last one whole."""
        self._check_parameters()
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X, y = as_pandas(X), as_pandas(y)
        table = as_table(X)
        check_size(table)
        target, labels = self._target_type.learn(y)
        if len(table) != len(labels):
            raise ValueError(f"X has {len(table):,} rows, but y has {len(labels):,} labels.")
        check_row_order(X, y)
        label_name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
        if target.class_names is None:
            check_outcome_is_apart(table, target.to_y(labels), label_name)
        model = resolve_model(self.model, target.outputs).to(choose_device(self.device))
        check_abilities(model, target, self.evidence is not None)
        settings, are_covariates = self._tuning_settings(model), find_covariates(self.covariates, table.columns)
        limit = self._column_limit(model, len(table), table.shape[1], int(are_covariates.sum()))
        model.check(len(table), min(limit, table.shape[1]), target.outputs, tuning=settings is not None)

        encoder, memberships = fit_encoder(table, are_covariates), target.memberships_of(labels)
        evidence = None if self.evidence is None else load_evidence(self.evidence)
        findings = [] if evidence is None else evidence.findings(table.columns[~are_covariates], target.class_names)
        discoveries_only = self.selection == "auto" and model.weighs_all_columns
        kept, dropped = keep_columns(table, encoder, memberships, are_covariates, findings, limit, discoveries_only)
        graph = None if self.graph is None else project_graph(self.graph, table.columns, kept, are_covariates)
        rows, categorical = encoder.transform(table, kept), encoder.categorical(kept)
        training = TrainingRows(rows, labels, categorical, graph, are_covariates[kept])
        covariates = tuple(table.columns[are_covariates])
        fitted = FittedTable(
            table.columns, target, encoder, kept, dropped, training, measurement, label_name, covariates
        )
        if evidence is not None:
            pooled, notes = pool_evidence(evidence, table.columns[kept], training, target)
            fitted = replace(fitted, training=replace(training, evidence=pooled), evidence_notes=notes)
        self._check_settings(fitted)
        if settings is None:
            return fitted, model, None
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return fitted, model, TuningJob.of(model.prepared(fitted.task()), settings, seed)

    def _adopt(self, fitted: FittedTable, model: Backbone, tuning: TuningReport | None) -> None:
        predictor = model.condition(fitted.task())
        validate_data(
            self, pd.DataFrame(np.empty((0, len(fitted.columns))), columns=fitted.columns), skip_check_array=True
        )
        self._table, self._predictor, self._range = fitted, predictor, TrainingRange(fitted)
        self.measurement_, self.model_, self.tuning_ = fitted.measurement, model, tuning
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
    prepared = [each._prepare(X, y, measurement) for each, X, y in zip(estimators, tables, labels, strict=True)]
    jobs = [job for _, _, job in prepared if job is not None]
    tuned = iter(finetune_many(prepared[0][1], jobs) if jobs else ())
    for each, (fitted, model, job) in zip(estimators, prepared, strict=True):
        if len(fitted.dropped):
            names = listed(fitted.columns[fitted.dropped])
            warnings.warn(f"Left out as empty, constant or ids: {names}. See dropped_features_.", stacklevel=4)
        each._adopt(fitted, *((model, None) if job is None else next(tuned)))
