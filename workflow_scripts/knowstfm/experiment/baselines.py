"""The classical models that stand in every comparison."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.pipeline import Pipeline

BASELINES = {"logistic": "Logistic regression", "forest": "Random forest"}


def build_baseline(name: str, seed: int) -> "Pipeline":
    """An unfitted model for a raw data frame. Gaps, scales and categories are learnt in `fit`."""
    # Imported here, because the Snakefile reads the names above for every job.
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

    if name not in BASELINES:
        raise ValueError(f"Unknown baseline {name!r}. Choose from: {', '.join(BASELINES)}.")
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    categories = make_pipeline(FunctionTransformer(_as_text), OneHotEncoder(handle_unknown="ignore"))
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
        sparse_threshold=0,
    )
    if name == "logistic":
        return make_pipeline(encoder, LogisticRegression(max_iter=2000))
    return make_pipeline(encoder, RandomForestClassifier(random_state=seed))


def _as_text(columns: "pd.DataFrame") -> "pd.DataFrame":
    return columns.astype("string").fillna("").astype(object)
