"""A data set's splits: the rows and columns that every model and arm gets, worked out once."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knowstfm.evaluation.splits import Split, make_splits
from knowstfm.io.storage import read_record, write_record


def split_dataset(table: pd.DataFrame, seeds: Sequence[int], folds: int) -> list[Split]:
    """Stratified folds for each seed, with all columns."""
    columns = table.columns.drop(["sample", "label"]).tolist()
    return [replace(split, columns=columns) for split in make_splits(table["label"], folds, seeds)]


def rank_columns(table: pd.DataFrame, split: Split, trees: int, depth: int) -> Split:
    """The split with its columns from best to worst, as a forest on its training rows sees them."""
    train = table.iloc[split.train]
    ranking = rank_by_forest(train[split.columns].to_numpy(), train["label"].to_numpy(), _seed(split), trees, depth)
    return replace(split, columns=[split.columns[index] for index in ranking])


def rank_by_forest(rows: NDArray, labels: NDArray, seed: int, trees: int, depth: int) -> NDArray[np.int64]:
    """Column indices by falling Gini importance. Give it training rows only."""
    from sklearn.ensemble import RandomForestClassifier  # here, so that jobs which only read splits start sooner

    forest = RandomForestClassifier(trees, max_depth=depth, random_state=seed).fit(rows, labels)
    # On a small panel most columns are never split on. Their order is drawn, so that the alphabet cannot decide it.
    order = np.random.default_rng(seed).permutation(rows.shape[1])
    return order[np.argsort(-forest.feature_importances_[order], kind="stable")]


def cut_ranking(ranked: Split, top: int, random: int) -> Split:
    """The ranked split cut to its `top` best columns and `random` others, in an order that hides which is which."""
    names, ranking = np.unique(ranked.columns, return_inverse=True)
    others = np.sort(ranking[top:])  # sorted, so that with top = 0 the draw owes nothing to the labels
    drawn = np.random.default_rng([_seed(ranked), top]).permutation(others)[:random]
    return replace(ranked, columns=names[np.sort(np.concatenate([ranking[:top], drawn]))].tolist())


def write_splits(splits: Sequence[Split], path: str | PathLike[str]) -> None:
    write_record({"splits": [vars(split) for split in splits]}, path)


def read_splits(path: str | PathLike[str]) -> list[Split]:
    return [Split(**fields) for fields in read_record(path)["splits"]]


def read_columns(path: str | PathLike[str], splits: Sequence[Split]) -> pd.DataFrame:
    """The label and the columns that the splits use, of a prepared data set."""
    return pd.read_parquet(path, columns=["label", *sorted({name for split in splits for name in split.columns})])


def _seed(split: Split) -> int:
    return int(np.random.SeedSequence([split.seed, split.fold]).generate_state(1)[0])
