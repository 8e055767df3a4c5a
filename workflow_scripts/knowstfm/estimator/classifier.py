"""KnowsTFMClassifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from knowstfm.adapt.finetune import TuningJob, TuningReport, finetune_many
from knowstfm.adapt.settings import LEARNING_RATES, TuningSettings, is_count
from knowstfm.estimator.inputs import as_pandas, as_table, check_row_order, check_size, in_fitted_order, resolve_model
from knowstfm.estimator.new_rows import TrainingRange, encode_new_rows, shared_columns
from knowstfm.estimator.predictors import Examples, Predictor, build_predictor, column_limit, with_gradients
from knowstfm.estimator.storage import Learnt, read_model, write_model
from knowstfm.features.encoding import Encoder
from knowstfm.features.labels import encode_labels
from knowstfm.features.normalisation import Measurement
from knowstfm.features.selection import select_columns
from knowstfm.graphs.sources import load_graph
from knowstfm.messages import listed
from knowstfm.models.backbone import Backbone
from knowstfm.models.default.network import KernelNet
from knowstfm.models.device import choose_device

ADAPTATIONS = ("auto", "none", *LEARNING_RATES)
MAX_LINKS = 500_000  # past it, the largest pathways and diseases are left out of the feature graph


class KnowsTFMClassifier(ClassifierMixin, BaseEstimator):
    """A pretrained in-context classifier for few rows and many named columns, with an optional graph over them.

    It takes raw data frames of 6 to 10,000 rows and up to 60,000 columns, with gaps and text categories.

    Parameters
    ----------
    model : "default", path or Backbone
        The shipped KernelNet, a pretrained checkpoint, or a module, which is left unchanged.
    graph : networkx graph, path or GraphIndex, optional
        Links between column names. A file is PrimeKG's kg.csv, an edge list or a GMT file.
    adaptation : {"auto", "none", "full", "lora", "knowstfm"}
        "auto" leaves the default model as it is, and tunes a nano model with "knowstfm", or "lora" without a graph.
    class_weight : None, "balanced" or dict
        "balanced" divides the class shares out of the probabilities; a dict multiplies them by label.
    max_steps, patience, compile, rank, alpha, schedule, learning_rate, precision
        For tuning: see `knowstfm.adapt.settings.TuningSettings`.
    random_state : int, RandomState or None
        Seeds tuning. Without tuning, a fit is deterministic.
    selection : "auto", int or None
        How many columns to keep: as many as suit the model, this many, or all.
    device : str
        "auto" takes a CUDA GPU if there is one.
    allow_shift : bool
        Predict rows that are in other units than the training rows, or from another platform. By default they are
        refused, because the predictions would be wrong.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns.
    selected_features_ : names (positions, for an array) of the columns that the model sees.
    dropped_features_ : names of the columns that were empty, constant or ids in the training rows.
    feature_graph_ : sparse 0/1 matrix over `selected_features_`, or None.
    feature_importances_ : per input column; they sum to 1.
    measurement_ : how `knowstfm fit` read the training samples; None after a plain `fit`.
    levels_ : for each input column, its categories, or None if it holds numbers.
    model_ : the backbone, tuned or not.
    tuning_ : the validation loss before and after tuning, and the best step; None without tuning.
    n_steps_ : the tuning steps that ran.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Backbone = "default",
        graph: Any = None,
        adaptation: str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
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
        self.class_weight = class_weight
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

    def fit(self, X: Any, y: ArrayLike, measurement: Measurement | None = None) -> Self:
        """Encode and select columns, project the graph onto them, tune if asked, and keep the rows as context.

        `measurement` says how X was normalised, so that raw samples can be treated alike. `knowstfm fit` gives it.
        """
        fit_together([self], [X], [y], measurement)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """A row's probabilities depend on that row alone. A data frame's columns may come in any order."""
        check_is_fitted(self)
        table = in_fitted_order(as_pandas(X), self._learnt.columns)
        validate_data(self, table, reset=False, skip_check_array=True)
        rows = encode_new_rows(self._learnt, table)
        if not self.allow_shift:
            self._range.require(rows, skipped=[dtype.kind in "mM" for dtype in table.dtypes.iloc[self._learnt.kept]])
        return self._probabilities(self._predictor, rows)

    def predict_cohort(
        self, features: pd.DataFrame, scale: str | None, max_missing: float, align: bool, notes: list[str]
    ) -> np.ndarray:
        """Probabilities for normalised samples that may lack some columns, or have others. `knowstfm predict` calls it.

        `scale` is that of their file. With `align`, a sample's prediction depends on the others.
        """
        learnt, rows = shared_columns(self._learnt, features, scale, self._predictor.importances, max_missing, notes)
        predictor = self._predictor if learnt is self._learnt else build_predictor(self.model_, learnt.examples)
        training = TrainingRange(learnt, predictor)
        if align:
            rows = training.aligned(rows)
            notes.append("Each feature was given its training mean and spread (--align).")
        elif not self.allow_shift:
            training.require(rows)
            notes.append("No shift from the training samples was found that would change the predictions.")
        return self._probabilities(predictor, rows)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows that are predicted rightly."""
        check_row_order(X, y)
        return super().score(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        importances = np.zeros(self.n_features_in_)
        importances[self._learnt.kept] = self._predictor.importances
        return importances

    @property
    def levels_(self) -> dict[Any, list[str] | None]:
        check_is_fitted(self)
        return {name: self._learnt.encoder.levels.get(at) for at, name in enumerate(self._learnt.columns)}

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file. It holds the training rows and labels, so share it as you would the data."""
        check_is_fitted(self)
        write_model(path, self.get_params(deep=False), self._learnt, self.model_, self.tuning_)

    @classmethod
    @with_gradients()
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        """Read what `save` wrote. No code in the file is run."""
        parameters, learnt, model, tuning = read_model(path)
        loaded = cls(**parameters, device=device)
        loaded._adopt(learnt, model.to(choose_device(device)), tuning)
        return loaded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _probabilities(self, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
        logits = predictor.logits(rows).double().cpu().numpy()
        return softmax(logits + self._log_class_weights(self._learnt), axis=1)

    def _prepare(self, X: Any, y: Any, measurement: Measurement | None) -> tuple[Learnt, Backbone, TuningJob | None]:
        """All of a fit that comes before tuning. It changes nothing, so a refused fit leaves the last one whole."""
        if self.adaptation not in ADAPTATIONS:
            raise ValueError(f"adaptation must be one of {ADAPTATIONS}, not {self.adaptation!r}.")
        if self.selection not in ("auto", None) and not is_count(self.selection, 1):
            raise ValueError(f"selection must be 'auto', None or a number of columns, not {self.selection!r}.")
        if y is None:
            raise ValueError("KnowsTFMClassifier requires y to be passed, but the target y is None.")
        X, y = as_pandas(X), as_pandas(y)
        table = as_table(X)
        check_size(table)
        classes, labels = encode_labels(y)
        if len(table) != len(labels):
            raise ValueError(f"X has {len(table):,} rows, but y has {len(labels):,} labels.")
        check_row_order(X, y)
        model = resolve_model(self.model, len(classes)).to(choose_device(self.device))
        settings = self._tuning_settings(model)
        limit = column_limit(model, len(table)) if self.selection == "auto" else int(self.selection or table.shape[1])
        model.check(len(table), min(limit, table.shape[1]), len(classes), tuning=settings is not None)

        encoder = Encoder.fit(table)
        weighs_all = self.selection == "auto" and isinstance(model, KernelNet)
        kept, dropped = select_columns(table, encoder, labels, limit, discoveries_only=weighs_all)
        if not len(kept):
            raise ValueError("No column of X varies: each is empty, constant or an id.")
        graph = self._project_graph(table.columns, kept)
        examples = Examples(encoder.transform(table, kept), labels, encoder.categorical(kept), graph)
        label_name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
        learnt = Learnt(table.columns, classes, encoder, kept, dropped, examples, measurement, label_name)
        self._log_class_weights(learnt)
        if settings is None:
            return learnt, model, None
        task, seed = examples.task(model), int(check_random_state(self.random_state).randint(2**31 - 1))
        links = None if task.graph is None else task.graph[0]
        categorical = None if task.categorical is None else task.categorical[0]
        return (
            learnt,
            model,
            TuningJob(task.support[0], task.labels[0], task.classes, settings, seed, links, categorical),
        )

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

    def _log_class_weights(self, learnt: Learnt) -> np.ndarray:
        classes = learnt.classes.tolist()
        if self.class_weight is None:
            return np.zeros(len(classes))
        if self.class_weight == "balanced":
            return -np.log(np.bincount(learnt.examples.labels))
        weights = self.class_weight if isinstance(self.class_weight, Mapping) else {}
        # A fold may lack a weighted class, but an unknown label beside an unweighted class is a slip.
        matches = weights.keys() <= set(classes) or weights.keys() >= set(classes)
        if matches and min(weights.values(), default=0) > 0:
            return np.log([weights.get(label, 1.0) for label in classes])
        raise ValueError(
            f"class_weight must be None, 'balanced' or positive weights by label ({listed(classes)}), "
            f"not {self.class_weight!r}."
        )

    def _adopt(self, learnt: Learnt, model: Backbone, tuning: TuningReport | None) -> None:
        predictor = build_predictor(model, learnt.examples)
        validate_data(
            self, pd.DataFrame(np.empty((0, len(learnt.columns))), columns=learnt.columns), skip_check_array=True
        )
        self._learnt, self._predictor, self._range = learnt, predictor, TrainingRange(learnt, predictor)
        self.measurement_ = learnt.measurement
        self.classes_, self.model_, self.tuning_ = learnt.classes, model, tuning
        self.n_steps_ = tuning.steps if tuning else 0
        self.selected_features_ = learnt.columns[learnt.kept].to_numpy()
        self.dropped_features_ = learnt.columns[learnt.dropped].to_numpy()
        self.feature_graph_ = learnt.examples.graph


@with_gradients()
def fit_together(
    estimators: Sequence[KnowsTFMClassifier],
    tables: Sequence[Any],
    labels: Sequence[ArrayLike],
    measurement: Measurement | None = None,
) -> None:
    """Fit each estimator on its table. They share one `model`, and tuning runs of one shape share their passes."""
    if any((each.model, each.device) != (estimators[0].model, estimators[0].device) for each in estimators):
        raise ValueError("Estimators that are fitted together need the same model and device.")
    prepared = [each._prepare(X, y, measurement) for each, X, y in zip(estimators, tables, labels, strict=True)]
    jobs = [job for _, _, job in prepared if job is not None]
    tuned = iter(finetune_many(prepared[0][1], jobs) if jobs else ())
    for each, (learnt, model, job) in zip(estimators, prepared, strict=True):
        if len(learnt.dropped):
            names = listed(learnt.columns[learnt.dropped])
            warnings.warn(f"Left out as empty, constant or ids: {names}. See dropped_features_.", stacklevel=4)
        each._adopt(learnt, *((model, None) if job is None else next(tuned)))
