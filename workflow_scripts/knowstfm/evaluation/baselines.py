"""The classical models that stand in every comparison."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline

    from knowstfm.targets.base import Target

BASELINES = {"logistic": "Logistic regression", "forest": "Random forest"}


def build_baseline(name: str, target: "Target", seed: int) -> "Pipeline":
    """An unfitted model for a raw data frame. Gaps, scales and categories are learnt in `fit`."""
    # Imported here, because the Snakefile reads `BASELINES` for every job.
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = make_pipeline(FunctionTransformer(_as_text), OneHotEncoder(handle_unknown="ignore"))
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )
    return make_pipeline(encoder, target.baseline(name, seed))


def _as_text(columns: "pd.DataFrame") -> "pd.DataFrame":
    return columns.astype("string").fillna("").astype(object)
