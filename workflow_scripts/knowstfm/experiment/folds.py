"""Cross-validation folds."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold


def assign_folds(labels: ArrayLike, folds: int, seed: int, groups: ArrayLike | None = None) -> NDArray[np.int64]:
    """The test fold of each row: stratified, with the rows of one group kept together.

    Every class is in every fold's training rows, or this raises.
    """
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    groups = None if groups is None else np.asarray(groups)
    if len(classes) < 2:
        raise ValueError(f"Classification needs two classes or more, but the labels hold only {classes.tolist()}.")
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(folds, shuffle=True, random_state=seed)
    assigned = np.empty(len(codes), dtype=np.int64)
    for fold, (_, test) in enumerate(splitter.split(codes, codes, groups)):
        assigned[test] = fold
    for code, name in enumerate(classes.tolist()):
        if len(np.unique(assigned[codes == code])) < 2:
            raise ValueError(
                f"All {np.sum(codes == code)} rows of class {name!r} fall in one fold, so no model could learn it "
                f"there. It needs more {'rows' if groups is None else 'groups'}: merge it with another or drop it."
            )
    return assigned
