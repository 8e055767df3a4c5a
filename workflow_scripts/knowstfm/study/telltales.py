"""Single columns that give the label away: a feature that copies it, or a batch that follows it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammaln, rel_entr
from sklearn.tree import DecisionTreeClassifier

from knowstfm.cohort.cohort import Cohort
from knowstfm.data.names import names_handling
from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.evaluation.intervals import independent_samples
from knowstfm.evaluation.splits import Split, out_of_fold, splits_of
from knowstfm.study.preselection import explained_share

_NEARLY_PERFECT = 0.9  # balanced accuracy
_PERFECT = 0.98
_CANDIDATES = 3  # of the numeric features, by their values and by their gaps
_MOST_CODES = 10  # different numbers; a column with more is a measurement
_COPY_EXPLAINS = 0.98  # of its variance: no measurement is that clean


@dataclass(frozen=True)
class Telltale:
    name: str
    score: float  # its balanced accuracy alone, on the study's folds
    kind: str  # "copy" or "marker" among the features; "handling" or "sheet" for what describes the samples


def find_telltales(cohort: Cohort, folds: np.ndarray) -> list[Telltale]:
    """Best first. `folds` are (repeats, samples). What chance explains among so many columns is not reported."""
    codes, found = cohort.codes, []
    splits = [split for repeat, assigned in enumerate(folds) for split in splits_of(assigned, repeat)]
    for name, values, is_feature in _candidates(cohort):
        score = _score_alone(values, cohort, splits)
        is_gene = is_feature and cohort.measurement.are_genes([name])[0]
        is_handling = names_handling(name) and not is_gene
        tried = cohort.features.shape[1] if is_feature and not is_handling else max(len(cohort.sheet), 1)
        if score < (0 if is_handling else _NEARLY_PERFECT) or _chance_of(score, cohort) * tried > LEVEL:
            continue
        if is_feature and not is_handling:
            kind = "copy" if _is_coded(values) or explained_share(values, codes)[0] > _COPY_EXPLAINS else "marker"
        else:
            kind = "handling" if is_handling else "sheet"
        if not (is_gene and kind == "marker" and score < _PERFECT):  # a good marker is what the study looks for
            found.append(Telltale(name, score, kind))
    return sorted(found, key=lambda telltale: -telltale.score)


def _candidates(cohort: Cohort) -> Iterator[tuple[str, np.ndarray, bool]]:
    """A name, the column as (samples, 1) numbers or (samples, levels) flags, and whether it is a feature."""
    numbers, codes = cohort.features.select_dtypes(np.number), cohort.codes
    values = numbers.to_numpy(float)
    best = {
        at
        for each in (values, np.isnan(values) * 1.0)
        for at in np.argsort(-explained_share(each, codes))[:_CANDIDATES]
    }
    if values.shape[1] <= 100:  # codes need not rise with the classes
        best |= {at for at in range(values.shape[1]) if _is_coded(values[:, [at]])}
    are_genes = cohort.measurement.are_genes(numbers.columns)
    for at, name in enumerate(numbers.columns):
        if at in best or (not are_genes[at] and names_handling(name)):
            yield name, values[:, [at]], True
    for name, column in cohort.features.select_dtypes(object).items():
        yield name, pd.get_dummies(column, dummy_na=True).to_numpy(float), True
    for name, cells in cohort.sheet.items():
        yield name, _ordered_if_possible(pd.Series(cells)), False


def _ordered_if_possible(cells: pd.Series) -> np.ndarray:
    """Numbers and dates with many values keep their order."""
    if cells.nunique() > _MOST_CODES:
        dates = pd.to_datetime(cells, errors="coerce", format="mixed", utc=True)
        for numbers in (pd.to_numeric(cells, errors="coerce"), dates.rank()):
            if numbers.notna().sum() > 0.9 * (cells != "").sum():
                return numbers.to_numpy(float)[:, None]
    return pd.get_dummies(cells).to_numpy(float)


def _is_coded(values: np.ndarray) -> bool:
    """Categories, codes, or a column that is filled in for some samples only."""
    seen = values[~np.isnan(values)]
    return (
        values.shape[1] > 1
        or len(np.unique(seen)) <= min(_MOST_CODES, len(values) / 4)
        or len(seen) < 0.8 * len(values)
    )


def _score_alone(values: np.ndarray, cohort: Cohort, splits: list[Split]) -> float:
    target, codes = cohort.target, cohort.codes
    leaves = None if values.shape[1] > 1 or len(np.unique(values)) <= _MOST_CODES else target.outputs
    tree = partial(DecisionTreeClassifier, max_leaf_nodes=leaves, random_state=0)
    column = pd.DataFrame(values.clip(-1e30, 1e30))
    return target.score(out_of_fold(tree, target, column, codes, splits), codes).value


def _chance_of(score: float, cohort: Cohort) -> float:
    """Chernoff's bound on guessing this well, under any pairing of a column's values with the classes."""
    classes = len(cohort.classes)
    if score <= 1 / classes:
        return 1.0
    divergence = rel_entr([score, max(1 - score, 0)], [1 / classes, 1 - 1 / classes]).sum()
    return float(
        np.exp(
            min(
                0,
                gammaln(classes + 1)
                - independent_samples(cohort.target.weights(cohort.codes), cohort.group_codes) * divergence,
            )
        )
    )
