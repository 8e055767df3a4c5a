"""Small tabular foundation models with a knowledge graph over the columns."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from knowstfm.estimator import KnowsTFMClassifier
    from knowstfm.models.catalog import build_backbone

__all__ = ["KnowsTFMClassifier", "build_backbone"]
__version__ = version("knowstfm")

# Resolved on first use, so that the Snakefile and `knowstfm --help` never wait for torch.
_MODULES = {"KnowsTFMClassifier": "knowstfm.estimator", "build_backbone": "knowstfm.models.catalog"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'knowstfm' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
