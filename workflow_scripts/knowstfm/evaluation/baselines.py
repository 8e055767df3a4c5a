"""The classical models that stand in every comparison."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from knowstfm.targets.base import Target

BASELINES = {"logistic": "Logistic regression", "forest": "Random forest"}  # for classes
RIDGES = {"ridge": "Ridge regression", "cox": "Ridge Cox regression"}  # these do best on all the genes


def baselines_of(target: Target) -> dict[str, str]:
    """The titles of a target's baselines, by name."""
    return {name: (BASELINES | RIDGES)[name] for name in target.baseline_names}


def build_baseline(
    name: str, target: Target, seed: int, covariates: Sequence[Any] = (), most_columns: int | None = None
) -> Pipeline:
    """An unfitted model for a raw data frame. Gaps, scales and categories are learnt in `fit`.

    With `most_columns`, it also selects that many there, besides the `covariates`, unless it is one of `RIDGES`.
    """
    # Imported here, because the Snakefile reads `BASELINES` for every job.
    from sklearn.pipeline import make_pipeline

    from knowstfm.evaluation.baseline_steps import BestColumns, ScaledNumbers

    selection = [] if most_columns is None or name in RIDGES else [BestColumns(target, most_columns, covariates)]
    return make_pipeline(*selection, ScaledNumbers(tuple(covariates)), target.baseline(name, seed))
