"""A data set's splits: the rows and columns that every model and arm gets, worked out once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd

from knowstfm.experiment.folds import assign_folds
from knowstfm.features.forest import pick_columns, rank_by_forest
from knowstfm.pipeline.records import read_record, write_record


@dataclass(frozen=True)
class Split:
    seed: int
    fold: int
    train: list[int]  # row positions
    test: list[int]
    columns: list[str]


def make_splits(table: pd.DataFrame, seeds: Sequence[int], folds: int) -> list[Split]:
    """Stratified folds for each seed, with all columns."""
    columns = table.columns.drop(["sample", "label"]).tolist()
    splits = []
    for seed in seeds:
        assigned = assign_folds(table["label"], folds, seed)
        for fold in range(folds):
            train, test = np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)
            splits.append(Split(seed, fold, train.tolist(), test.tolist(), columns))
    return splits


def rank_columns(table: pd.DataFrame, split: Split, trees: int, depth: int) -> Split:
    """The split with its columns from best to worst, as a forest on its training rows sees them."""
    train = table.iloc[split.train]
    ranking = rank_by_forest(train[split.columns].to_numpy(), train["label"].to_numpy(), _seed(split), trees, depth)
    return replace(split, columns=[split.columns[index] for index in ranking])


def select_columns(ranked: Split, top: int, random: int) -> Split:
    """The ranked split cut to its `top` best columns and `random` others, in alphabetical order."""
    names, ranking = np.unique(ranked.columns, return_inverse=True)
    return replace(ranked, columns=names[pick_columns(ranking, top, random, _seed(ranked))].tolist())


def write_splits(splits: Sequence[Split], path: str | PathLike[str]) -> None:
    write_record({"splits": [vars(split) for split in splits]}, path)


def read_splits(path: str | PathLike[str]) -> list[Split]:
    return [Split(**fields) for fields in read_record(path)["splits"]]


def read_columns(path: str | PathLike[str], splits: Sequence[Split]) -> pd.DataFrame:
    """The label and the columns that the splits use, of a prepared data set."""
    return pd.read_parquet(path, columns=["label", *sorted({name for split in splits for name in split.columns})])


def _seed(split: Split) -> int:
    return int(np.random.SeedSequence([split.seed, split.fold]).generate_state(1)[0])
