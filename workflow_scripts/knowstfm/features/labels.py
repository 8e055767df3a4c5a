"""Labels of any type as class numbers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

MAX_CLASSES = 100


def encode_labels(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if isinstance(y, list | tuple) or isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        # Through objects, so that NumPy neither spells NaN as text nor makes floats of nullable integers.
        y = pd.DataFrame(np.asarray(y, dtype=object)).infer_objects().squeeze(axis=1).to_numpy()
    labels = column_or_1d(np.asarray(y), warn=True)
    gaps = pd.isna(labels) | (np.isinf(labels) if labels.dtype.kind == "f" else False)
    if gaps.any():
        raise ValueError(
            f"y is missing (NaN) or infinite in {gaps.sum()} rows, first at position {gaps.argmax()}. Leave them out."
        )
    codes, classes = pd.factorize(labels, sort=True)
    fractional = classes.dtype.kind == "f" and (classes % 1 != 0).any()
    if (len(classes) > len(labels) / 2 and len(classes) > 20) or (
        fractional and len(classes) > min(len(labels) / 3, 10)
    ):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes):,} values in {len(labels):,} rows. "
            "KnowsTFM classifies; it does no regression or survival analysis. Group the values into classes."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES}. Merge the rare ones.")
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}. A classifier needs two or more.")
    return np.asarray(classes), codes.astype(np.int64)
