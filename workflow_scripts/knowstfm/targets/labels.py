"""Reading a column of labels, whatever holds it."""

from typing import Any

import numpy as np
import pandas as pd


def as_column(y: Any) -> np.ndarray:
    """(N,) labels, of which none is missing."""
    from sklearn.utils.validation import column_or_1d

    if getattr(getattr(y, "dtype", None), "names", None):
        raise ValueError("y has fields, as times and events do. For those, use KnowsTFMSurvival.")
    if isinstance(y, list | tuple) or isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        # Through objects, so that NumPy neither spells NaN as text nor makes floats of nullable integers.
        y = pd.DataFrame(np.asarray(y, dtype=object)).infer_objects().squeeze(axis=1).to_numpy()
    labels = column_or_1d(np.asarray(y), warn=True)
    refuse_gaps(labels, "y")
    return labels


def as_numbers(cells: np.ndarray, name: str, advice: str) -> np.ndarray:
    """Finite floats. `name` and `advice` go into the refusal of anything else."""
    refuse_gaps(cells, name)
    if cells.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Give it as a number, such as of days.")
    numbers = np.asarray(pd.to_numeric(cells, errors="coerce"), float)
    if not (are_numbers := np.isfinite(numbers)).all():
        raise ValueError(f"{name} must hold numbers, but holds {cells[~are_numbers].tolist()[0]!r}. {advice}")
    return numbers


def refuse_gaps(cells: np.ndarray, name: str) -> None:
    gaps = pd.isna(cells) | (np.isinf(cells) if cells.dtype.kind == "f" else False)
    if gaps.any():
        raise ValueError(
            f"{name} is missing (NaN) or infinite in {gaps.sum()} rows, first at position {gaps.argmax()}. "
            "Leave them out."
        )
