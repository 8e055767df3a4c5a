"""The scikit-learn door to the library."""

from knowstfm.startup import collection_paused

with collection_paused():
    from knowstfm.estimator.classifier import KnowsTFMClassifier, fit_together

__all__ = ["KnowsTFMClassifier", "fit_together"]
