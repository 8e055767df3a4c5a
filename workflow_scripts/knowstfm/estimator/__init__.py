"""The scikit-learn door to the library."""

from knowstfm.estimator.classifier import KnowsTFMClassifier, fit_together

__all__ = ["KnowsTFMClassifier", "fit_together"]
