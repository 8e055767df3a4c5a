"""What the estimators share, whatever they predict."""

import warnings
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from knowstfm.adapt.finetune import TuningJob, TuningReport, finetune_many
from knowstfm.adapt.settings import LEARNING_RATES, TuningSettings, is_count
from knowstfm.estimator.fitted import FittedTable, TrainingRows
from knowstfm.estimator.inputs import as_pandas, as_table, check_row_order, check_size, in_fitted_order, resolve_model
from knowstfm.estimator.new_rows import TrainingRange, encode_new_rows, shared_columns
from knowstfm.estimator.storage import read_model, write_model
from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
from knowstfm.features.selection import select_columns
from knowstfm.graphs.sources import load_graph
from knowstfm.io.messages import listed
from knowstfm.models.backbone import Backbone, Predictor
from knowstfm.models.device import choose_device
from knowstfm.models.task import with_gradients
from knowstfm.targets.base import Target

ADAPTATIONS = ("auto", "none", *LEARNING_RATES)
MAX_LINKS = 500_000  # past it, the largest pathways and diseases are left out of the feature graph


class KnowsTFMEstimator(BaseEstimator):
    """Encoding, selection, the graph, tuning and storage. A subclass names its `Target`, and reads the outputs.

    Its constructor stores the settings below, and those of `TuningSettings`.
    """

    _target_type: type[Target]
    model: str | PathLike[str] | Backbone
    graph: Any
    adaptation: str
    selection: str | int | None
    random_state: int | np.random.RandomState | None
    device: str
    allow_shift: bool

    def fit(self, X: Any, y: ArrayLike, measurement: Measurement | None = None) -> Self:
        """Encode and select columns, project the graph onto them, tune if asked, and keep the rows as context.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            Numbers, gaps and text categories. Expression should be on a log scale, unscaled and unselected.
        y : array-like of shape (samples,)
            The labels. A series must be in the order of X.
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
        tags.input_tags.allow_nan = tags.input_tags.string = True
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
        if self.adaptation not in ADAPTATIONS:
            raise ValueError(f"adaptation must be one of {ADAPTATIONS}, not {self.adaptation!r}.")
        if self.selection not in ("auto", None) and not is_count(self.selection, 1):
            raise ValueError(f"selection must be 'auto', None or a number of columns, not {self.selection!r}.")
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X, y = as_pandas(X), as_pandas(y)
        table = as_table(X)
        check_size(table)
        target, labels = self._target_type.learn(y)
        if len(table) != len(labels):
            raise ValueError(f"X has {len(table):,} rows, but y has {len(labels):,} labels.")
        check_row_order(X, y)
        model = resolve_model(self.model, target.outputs).to(choose_device(self.device))
        settings, is_auto = self._tuning_settings(model), self.selection == "auto"
        limit = model.column_budget(len(table)) if is_auto else int(self.selection or table.shape[1])
        model.check(len(table), min(limit, table.shape[1]), target.outputs, tuning=settings is not None)

        encoder = Encoder.fit(table)
        kept, dropped = select_columns(
            table, encoder, target.strata(labels), limit, is_auto and model.weighs_all_columns
        )
        if not len(kept):
            raise ValueError("No column of X varies: each is empty, constant or an id.")
        graph = self._project_graph(table.columns, kept)
        training = TrainingRows(encoder.transform(table, kept), labels, encoder.categorical(kept), graph)
        label_name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
        fitted = FittedTable(table.columns, target, encoder, kept, dropped, training, measurement, label_name)
        self._check_settings(fitted)
        if settings is None:
            return fitted, model, None
        task, seed = model.prepared(fitted.task()), int(check_random_state(self.random_state).randint(2**31 - 1))
        links, categorical = (None if each is None else each[0] for each in (task.graph, task.categorical))
        return fitted, model, TuningJob(task.support[0], task.labels[0], target, settings, seed, links, categorical)

    def _tuning_settings(self, model: Backbone) -> TuningSettings | None:
        adaptation = self.adaptation
        if adaptation == "auto" and model.needs_tuning:
            adaptation = "lora" if self.graph is None else "knowstfm"
        tunes = adaptation in LEARNING_RATES
        chosen = {field.name: getattr(self, field.name) for field in fields(TuningSettings)}
        chosen["adaptation"] = adaptation if tunes else "lora"
        settings = TuningSettings(**chosen)  # checks them, used or not
        return settings if tunes else None

    def _project_graph(self, columns: pd.Index, kept: np.ndarray) -> sparse.csr_array | None:
        if self.graph is None:
            return None
        index = load_graph(self.graph).for_columns(list(columns))
        graph = index.project(columns[kept], max_links=MAX_LINKS)
        if not graph.nnz and not index.covers(columns).any():
            raise ValueError(
                f"The graph names none of X's columns ({listed(columns, 3)}); its nodes are "
                f"[{listed(index.names, 3)}]. Give X as a data frame whose columns have the nodes' names."
            )
        return graph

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
        self.feature_graph_ = fitted.training.graph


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
