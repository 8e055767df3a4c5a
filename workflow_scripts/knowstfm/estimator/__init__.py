"""The scikit-learn door to the library."""

import gc

# Importing PyTorch and SciPy leaves little garbage, and walking their many objects is a third of a short job's time.
_was_collecting = gc.isenabled()
gc.disable()
try:
    from knowstfm.estimator.base import fit_together
    from knowstfm.estimator.classifier import KnowsTFMClassifier
    from knowstfm.estimator.loading import ESTIMATORS, Model, load_model
    from knowstfm.estimator.regressor import KnowsTFMRegressor
    from knowstfm.estimator.relabelling import predict_relabelled
    from knowstfm.estimator.survival import KnowsTFMSurvival
finally:
    if _was_collecting:
        gc.enable()

__all__ = [
    "ESTIMATORS",
    "KnowsTFMClassifier",
    "KnowsTFMRegressor",
    "KnowsTFMSurvival",
    "Model",
    "fit_together",
    "load_model",
    "predict_relabelled",
]
