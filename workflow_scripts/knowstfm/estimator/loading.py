"""Opening a saved model without knowing what it predicts."""

from os import PathLike
from typing import Any

from knowstfm.estimator.classifier import KnowsTFMClassifier
from knowstfm.estimator.regressor import KnowsTFMRegressor
from knowstfm.estimator.signature import Signature
from knowstfm.estimator.signature_storage import is_signature
from knowstfm.estimator.storage import stored_kind
from knowstfm.estimator.survival import KnowsTFMSurvival

Model = KnowsTFMClassifier | KnowsTFMRegressor | KnowsTFMSurvival

ESTIMATORS: dict[str, type[Model]] = {  # by `Target.kind`
    "classes": KnowsTFMClassifier,
    "continuous": KnowsTFMRegressor,
    "survival": KnowsTFMSurvival,
}


def load_model(path: str | PathLike[str], device: str = "auto") -> Any:
    """The estimator or the `Signature` that `save` or `knowstfm fit` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
    device : str
        Where the model is to run.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     KnowsTFMRegressor().fit([[dose] for dose in range(8)], range(8)).save(f"{folder}/dose.model")
    ...     load_model(f"{folder}/dose.model").n_features_in_
    1
    """
    if is_signature(path):
        return Signature.load(path)
    return ESTIMATORS.get(stored_kind(path), KnowsTFMClassifier).load(path, device)
