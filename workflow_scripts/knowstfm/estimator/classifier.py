"""KnowsTFMClassifier."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from knowstfm.adapt.settings import TuningSettings
from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.estimator.fitted import FittedTable
from knowstfm.estimator.inputs import check_row_order
from knowstfm.io.messages import listed
from knowstfm.models.backbone import Backbone
from knowstfm.targets.classes import ClassTarget

LEAST_SHARE = 0.03  # so that a clear case is still found in a cohort that seemed to have none


class KnowsTFMClassifier(ClassifierMixin, KnowsTFMEstimator):
    """A pretrained in-context classifier for few rows and many named columns, with an optional graph over them.

    It takes raw data frames, arrays and sparse matrices of 6 to 10,000 rows and up to 60,000 columns, with gaps and
    text categories.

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
        For tuning: see `knowstfm.TuningSettings`.
    random_state : int, RandomState or None
        Seeds tuning. Without tuning, a fit is deterministic.
    selection : "auto", int or None
        How many columns to keep: as many as suit the model, this many besides the covariates, or all.
    device : str
        "auto" takes a CUDA GPU if there is one.
    allow_shift : bool
        Predict rows that are in other units than the training rows, or from another platform. By default they are
        refused, because the predictions would be wrong.
    evidence : data frame, series, path or a list of them, optional
        What earlier studies found. A data frame is genes x classes, and positive where a gene is higher in that class.
        For files, see `knowstfm.load_evidence`. It must not have been computed from the samples that will be scored.
    covariates : list of column names, optional
        The columns of X that are not genes, such as age and stage. They are always kept, and never normalised,
        linked or looked up as genes.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns.
    selected_features_ : names (positions, for an array) of the columns that the model sees.
    dropped_features_ : names of the columns that were empty, constant or ids in the training rows.
    feature_graph_ : sparse 0/1 matrix over `selected_features_`, or None.
    evidence_notes_ : sentences on what was read from the evidence, and which directions were learnt.
    feature_importances_ : per input column; they sum to 1.
    measurement_ : how `knowstfm fit` read the training samples; None after a plain `fit`.
    levels_ : for each input column, its categories, or None if it holds numbers.
    model_ : a copy of the backbone, tuned or not.
    tuning_ : the validation loss before and after tuning, and the best step; None without tuning.
    n_steps_ : the tuning steps that ran.

    Examples
    --------
    >>> from knowstfm.data.simulated import Simulation, simulate_panel
    >>> genes = simulate_panel(0, Simulation(samples=40, effect=3)).set_index("sample")
    >>> response = genes.pop("label")
    >>> model = KnowsTFMClassifier().fit(genes[:30], response[:30])
    >>> model.predict_proba(genes[30:]).shape
    (10, 2)
    >>> model.score(genes[30:], response[30:]) > 0.8
    True
    """

    _target_type = ClassTarget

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
        evidence: Any = None,
        covariates: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(
            model,
            graph,
            adaptation,
            evidence=evidence,
            covariates=covariates,
            max_steps=max_steps,
            patience=patience,
            compile=compile,
            random_state=random_state,
            rank=rank,
            alpha=alpha,
            schedule=schedule,
            learning_rate=learning_rate,
            selection=selection,
            device=device,
            precision=precision,
            allow_shift=allow_shift,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        check_is_fitted(self)
        return cast(ClassTarget, self._table.target).names

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. A row's probabilities depend on that row alone.

        Parameters
        ----------
        X : data frame or array of shape (samples, columns)
            A data frame's columns may come in any order. Genes may be on any platform or scale, and NaN or absent
            where they were not measured. Other columns in other units are refused: see `allow_shift`.

        Returns
        -------
        array of shape (samples, classes)
        """
        return self._predictions(self._outputs(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row of X, which is as in `predict_proba`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows of X that are predicted as in y."""
        check_row_order(X, y)
        return super().score(X, y, sample_weight)

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs + self._log_class_weights(self._table) + self._log_cohort_shares(), axis=-1)

    def _check_settings(self, fitted: FittedTable) -> None:
        self._log_class_weights(fitted)

    def _log_weights(self, with_cohort: bool = False) -> np.ndarray:
        return self._log_class_weights(self._table) + (self._log_cohort_shares() if with_cohort else 0)

    def _log_cohort_shares(self) -> np.ndarray | float:
        """What turns the training rows' class shares into those of the cohort that the model was aligned to."""
        if self._table.cohort is None or self._table.cohort.shares is None:
            return 0.0
        shares, balanced = np.log(self._table.cohort.shares + LEAST_SHARE)
        return balanced if self.class_weight == "balanced" else shares - np.log(np.bincount(self._table.strata))

    def _log_class_weights(self, fitted: FittedTable) -> np.ndarray:
        classes = cast(ClassTarget, fitted.target).names.tolist()
        if self.class_weight is None:
            return np.zeros(len(classes))
        if self.class_weight == "balanced":
            return -np.log(np.bincount(fitted.training.labels))
        weights = self.class_weight if isinstance(self.class_weight, Mapping) else {}
        # A fold may lack a weighted class, but an unknown label beside an unweighted class is a slip.
        matches = weights.keys() <= set(classes) or weights.keys() >= set(classes)
        if matches and min(weights.values(), default=0) > 0:
            return np.log([weights.get(label, 1.0) for label in classes])
        raise ValueError(
            f"class_weight must be None, 'balanced' or positive weights by label ({listed(classes)}), "
            f"not {self.class_weight!r}."
        )
