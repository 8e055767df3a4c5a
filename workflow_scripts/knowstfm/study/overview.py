"""A first look at a cohort: its principal components, what they follow, and its outliers. No model reads any of it.

Shapes: N samples, C columns.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.stats import chi2
from sklearn.utils.extmath import randomized_svd

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.features.platforms import column_means
from knowstfm.study.answers import percent
from knowstfm.study.endpoints import Endpoint
from knowstfm.study.endpoints.classes import MOST_CODES
from knowstfm.study.folder import PCA_FIGURES
from knowstfm.study.outliers import Outlier, find_outliers
from knowstfm.study.telltales import as_numbers

MOST_COLUMNS = 2000  # the genes that vary most
_SPARE_COMPONENTS = 40  # so that the first two are right even where many are nearly as large
_FURTHEST = 5  # standard deviations in a general table, so that one mistyped value gets no component of its own
_LEAST_SHARE = 0.1  # of the outcome's variance or the picture's, for a column to be said to follow it


@dataclass(frozen=True)
class Colouring:
    name: str
    values: pd.Series  # by position: categories, or numbers; gaps are NaN
    remark: str  # what it goes with, in sentences
    ends: tuple[str, str] = ("", "")  # the lowest and highest of the numbers, as the sheet spells them


@dataclass(frozen=True)
class Overview:
    components: np.ndarray | None  # (N, 2); None if the table has no two directions
    shares: np.ndarray  # (2,), of the variance
    columns: int  # that went into them
    colourings: list[Colouring]  # the outcome's first
    not_drawn: list[str]  # further columns that follow the outcome or the components
    outliers: list[Outlier]


def survey(cohort: Cohort, endpoint: Endpoint) -> Overview:
    are_genes = cohort.measurement.are_genes(cohort.features.columns)
    peers = pd.DataFrame({"class": cohort.labels or 0, "batch": cohort.batches or 0}, cohort.features.index)
    outliers = find_outliers(
        cohort.features, are_genes, peers.groupby(["class", "batch"]).ngroup().to_numpy(), cohort.group_codes
    )
    centred = _most_varying(cohort.features.loc[:, are_genes]) if are_genes.any() else _standardised(cohort)
    if centred.shape[1] < 2:
        return Overview(None, np.zeros(2), centred.shape[1], [], [], outliers)
    directions, lengths, _ = randomized_svd(centred, 2, n_oversamples=_SPARE_COMPONENTS, random_state=0)
    components = (directions * lengths).astype(float)

    own = f"It accounts for {percent(_explained(endpoint.memberships, components))} of the spread in this picture."
    colourings = [Colouring(endpoint.name, endpoint.colouring(), own), *_followers(cohort, endpoint, components)]
    drawn, not_drawn = colourings[: len(PCA_FIGURES)], [each.name for each in colourings[len(PCA_FIGURES) :]]
    shares = lengths**2 / np.square(centred).sum()
    return Overview(components, shares, centred.shape[1], drawn, not_drawn, outliers)


def _most_varying(genes: pd.DataFrame) -> np.ndarray:
    """Centred but not scaled, as is usual for log expression. A gap counts as the gene's mean."""
    blocks = range(0, genes.shape[1], MOST_COLUMNS)  # a large cohort is never copied whole
    squares = np.concatenate([np.square(_centred(genes.iloc[:, at : at + MOST_COLUMNS])).sum(axis=0) for at in blocks])
    best = np.argsort(-squares, kind="stable")[:MOST_COLUMNS]
    return _centred(genes.iloc[:, best[squares[best] > 1e-8 * squares.max()]])


def _standardised(cohort: Cohort) -> np.ndarray:
    """A general table's numbers have different units, so each gets the same spread. Categories become flags."""
    features = cohort.features.drop(columns=list(cohort.covariates))
    features = features.loc[:, features.nunique() > 1]
    if features.empty:
        return np.empty((len(features), 0))
    numbers, text = features.select_dtypes(np.number), features.select_dtypes(exclude=np.number)
    scores = ((numbers - numbers.mean()) / numbers.std()).clip(-_FURTHEST, _FURTHEST)
    return _most_varying(pd.concat([scores, *(pd.get_dummies(text[name]) for name in text)], axis=1))


def _centred(table: pd.DataFrame) -> np.ndarray:
    values = table.to_numpy(np.float32)
    return np.nan_to_num(values - column_means(values))


def _followers(cohort: Cohort, endpoint: Endpoint, components: np.ndarray) -> list[Colouring]:
    """The batch, and then the described columns that follow the outcome or the components, the closest first."""
    described = {name: pd.Series(cells) for name, cells in cohort.sheet.items()}
    for name in {*cohort.covariates, *cohort.measurement.covariates} & {*cohort.features}:
        described[name] = cohort.features[name].reset_index(drop=True).map(_spelt)
    if cohort.batches:
        described[str(cohort.batch_name)] = pd.Series(cohort.batches)
    found, units, level = [], len(set(cohort.groups)), LEVEL / (2 * max(len(described), 1))
    for name, cells in sorted(described.items()):
        is_batch = name == cohort.batch_name
        numbers = None if is_batch else as_numbers(cells)
        values = _categories(cells) if numbers is None else numbers
        filled = pd.get_dummies(values) if numbers is None else (values - values.mean()).fillna(0) / values.std()
        column = np.column_stack([filled, values.isna()]).astype(float)  # a column may be filled in for one class only
        of_outcome, of_picture = (
            _explained(column, each) * (_chance(column, each, units) <= level)
            for each in (endpoint.memberships, components)
        )
        remarks = [
            f"It goes with the outcome, so the model may be picking up “{name}” instead."
            * (of_outcome >= _LEAST_SHARE),
            f"It accounts for {percent(of_picture)} of the spread in this picture." * (of_picture >= _LEAST_SHARE),
            "The study compares samples within these batches only." * is_batch,
        ]
        if remark := " ".join(filter(None, remarks)):
            ends = ("", "") if numbers is None else (cells[numbers.idxmin()], cells[numbers.idxmax()])
            found.append(
                ((is_batch, of_outcome >= _LEAST_SHARE, of_outcome + of_picture), Colouring(name, values, remark, ends))
            )
    return [colouring for _, colouring in sorted(found, key=lambda pair: pair[0], reverse=True)]


def _spelt(value: object) -> str:
    return "" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)


def _categories(cells: pd.Series) -> pd.Series:
    """The rarest are merged where there are more than colours to tell them apart."""
    counts = cells[cells != ""].value_counts()
    if len(counts) > MOST_CODES:
        cells = cells.mask(cells.isin(counts.index[MOST_CODES - 1 :]), "all others")
    return cells.mask(cells == "").astype("category")


def _basis(columns: np.ndarray) -> np.ndarray:
    return orth(columns - columns.mean(axis=0), 1e-6)


def _explained(columns: np.ndarray, targets: np.ndarray) -> float:
    """The share of the targets' variance that a linear fit on the columns explains."""
    centred = targets - targets.mean(axis=0)
    return float(np.square(_basis(columns).T @ centred).sum() / max(np.square(centred).sum(), 1e-24))


def _chance(columns: np.ndarray, targets: np.ndarray, units: int) -> float:
    """The p of Pillai's trace on so many independent samples. Between categories, it is the chi-squared test."""
    correlations = _basis(columns).T @ _basis(targets)
    return float(chi2.sf((units - 1) * np.square(correlations).sum(), correlations.size)) if correlations.size else 1.0
