"""Small tabular foundation models with a knowledge graph over the columns."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from knowstfm.adapt.settings import TuningSettings
    from knowstfm.data.genes import load_hgnc, read_hgnc
    from knowstfm.estimator import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival, fit_together, load_model
    from knowstfm.estimator.signature import Signature
    from knowstfm.evidence.sources import load_evidence
    from knowstfm.graphs.index import GraphIndex
    from knowstfm.graphs.sources import fetch_primekg, load_graph
    from knowstfm.models.catalog import build_backbone

__all__ = [
    "GraphIndex",
    "KnowsTFMClassifier",
    "KnowsTFMRegressor",
    "KnowsTFMSurvival",
    "Signature",
    "TuningSettings",
    "build_backbone",
    "fetch_primekg",
    "fit_together",
    "load_evidence",
    "load_graph",
    "load_hgnc",
    "load_model",
    "read_hgnc",
]
__version__ = version("knowstfm")

# Resolved on first use, so that the Snakefile and `knowstfm --help` never wait for torch.
_MODULES = {
    "adapt.settings": ["TuningSettings"],
    "data.genes": ["load_hgnc", "read_hgnc"],
    "estimator": ["KnowsTFMClassifier", "KnowsTFMRegressor", "KnowsTFMSurvival", "fit_together", "load_model"],
    "estimator.signature": ["Signature"],
    "evidence.sources": ["load_evidence"],
    "graphs.index": ["GraphIndex"],
    "graphs.sources": ["fetch_primekg", "load_graph"],
    "models.catalog": ["build_backbone"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"knowstfm.{module}"), name)
    raise AttributeError(f"module 'knowstfm' has no attribute {name!r}")
