"""Single columns that give the label away: a feature that copies it, or a batch that follows it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.copies import outcome_copied
from knowstfm.cohort.outcome import CLASSES, Outcome, names_follow_up
from knowstfm.data.names import names_handling
from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.evaluation.intervals import independent_samples
from knowstfm.evaluation.splits import Split, pooled, splits_of
from knowstfm.study.endpoints import Endpoint
from knowstfm.study.endpoints.classes import MOST_CODES
from knowstfm.study.preselection import column_blocks, explained_share
from knowstfm.study.scoring import Scoring

_NEARLY_PERFECT = 0.9  # of the endpoint's metric
_PERFECT = 0.98
_CANDIDATES = 3  # of the numeric features, by their values and by their gaps
_FEW_FEATURES = 100  # of a table in which every column of codes is tried
_COPY_EXPLAINS = 0.98  # of its variance: no measurement is that clean


@dataclass(frozen=True)
class Telltale:
    name: str
    score: float  # the endpoint's metric for this column alone, on the study's folds
    kind: str  # "copy" or "marker" among the features; "handling" or "sheet" for what describes the samples


def find_telltales(cohort: Cohort, scoring: Scoring, folds: np.ndarray) -> list[Telltale]:
    """Best first. `folds` are (repeats, samples). What chance explains among so many columns is not reported."""
    endpoint, size, found = scoring.endpoint, independent_samples(scoring.weights, scoring.groups), []
    splits = [split for repeat, assigned in enumerate(folds) for split in splits_of(assigned, repeat)]
    for name, values, is_feature in _candidates(cohort, endpoint):
        score = _score_alone(values, scoring, splits)
        is_gene = is_feature and cohort.measurement.are_genes([name])[0]
        is_handling = names_handling(name) and not is_gene and name not in cohort.covariates
        tried = cohort.features.shape[1] if is_feature and not is_handling else max(len(cohort.sheet), 1)
        # Within batches of few classes, guessing scores more.
        is_beyond_luck = endpoint.luck(score - scoring.chance + endpoint.target.chance, size) * tried <= LEVEL
        may_copy = is_feature and (is_beyond_luck or not is_gene or _is_coded(values))
        if may_copy and _copies_an_endpoint(cohort, name, is_gene):
            kind = "copy"
        elif score < (0 if is_handling else _NEARLY_PERFECT) or not is_beyond_luck:
            continue
        elif is_feature and not is_handling:
            is_clean = _is_coded(values) or explained_share(values, endpoint.memberships)[0] > _COPY_EXPLAINS
            kind = "copy" if is_clean else "marker"
        else:
            kind = "handling" if is_handling else "sheet"
        if not (is_gene and kind == "marker" and score < _PERFECT):  # a good marker is what the study looks for
            found.append(Telltale(name, score, kind))
    return sorted(found, key=lambda telltale: -telltale.score)


def _copies_an_endpoint(cohort: Cohort, name: str, is_gene: bool) -> bool:
    """Unlike a copy of the classes, a copy of the event alone or of a number in bins need not score well."""
    if cohort.endpoint == CLASSES:
        return False
    outcome = Outcome(cohort.endpoint, (cohort.label_name, cohort.event_name or ""), cohort.values)
    column = cohort.features[name].rename("" if is_gene else name)  # OS9 and DSS1 are genes, whatever they sound like
    return outcome_copied(column, outcome) is not None


def _candidates(cohort: Cohort, endpoint: Endpoint) -> Iterator[tuple[str, np.ndarray, bool]]:
    """A name, the column as (samples, 1) numbers or (samples, levels) flags, and whether it is a feature."""
    numbers = cohort.features.select_dtypes(np.number)
    shares = np.hstack(
        [
            [explained_share(each, facet) for facet in endpoint.facets() for each in (block, np.isnan(block) * 1.0)]
            for block in column_blocks(numbers)
        ]
    )
    best = set(np.argsort(-shares, axis=1)[:, :_CANDIDATES].ravel().tolist())
    if numbers.shape[1] <= _FEW_FEATURES:  # codes need not rise with the outcome
        best |= {at for at in range(numbers.shape[1]) if _is_coded(numbers.iloc[:, [at]].to_numpy(float))}
    are_genes = cohort.measurement.are_genes(numbers.columns)
    for at, name in enumerate(numbers.columns):
        if at in best or (not are_genes[at] and (names_handling(name) or names_follow_up(name))):
            yield name, numbers.iloc[:, [at]].to_numpy(float), True
    for name, column in cohort.features.select_dtypes(object).items():
        yield name, pd.get_dummies(column, dummy_na=True).to_numpy(float), True
    for name, cells in cohort.sheet.items():
        yield name, _ordered_if_possible(pd.Series(cells)), False


def _ordered_if_possible(cells: pd.Series) -> np.ndarray:
    numbers = as_numbers(cells)
    return pd.get_dummies(cells).to_numpy(float) if numbers is None else numbers.to_numpy(float)[:, None]


def as_numbers(cells: pd.Series) -> pd.Series | None:
    """A sheet's numbers, or the ranks of its dates, if they have too many values to be categories."""
    if cells.nunique() > MOST_CODES:
        dates = pd.to_datetime(cells, errors="coerce", format="mixed", utc=True)
        for numbers in (pd.to_numeric(cells, errors="coerce"), dates.rank()):
            if numbers.notna().sum() > 0.9 * (cells != "").sum():
                return numbers.where(np.isfinite(numbers))
    return None


def _is_coded(values: np.ndarray) -> bool:
    """Categories, codes, or a column that is filled in for some samples only."""
    seen = values[~np.isnan(values)]
    return (
        values.shape[1] > 1 or len(np.unique(seen)) <= min(MOST_CODES, len(values) / 4) or len(seen) < 0.8 * len(values)
    )


def _score_alone(values: np.ndarray, scoring: Scoring, splits: list[Split]) -> float:
    values = values.clip(-1e30, 1e30)
    each = [scoring.endpoint.predict_alone(values[split.train], split.train, values[split.test]) for split in splits]
    return scoring.estimate(pooled(splits, each)).value
