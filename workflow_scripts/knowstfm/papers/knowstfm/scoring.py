"""Scoring one cell of the grid on all its splits, with a journal that survives a kill."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knowstfm import __version__
from knowstfm.evaluation.splits import Split
from knowstfm.io.storage import checksum, read_record, write_record
from knowstfm.papers.knowstfm.scores import write_scores
from knowstfm.papers.knowstfm.splits import read_columns, read_splits
from knowstfm.pipeline.failures import journal_of
from knowstfm.targets.class_metrics import fold_scores


class TrainingSet(NamedTuple):
    """All that a fit gets to see of a split."""

    rows: pd.DataFrame
    labels: NDArray
    seed: int


# For each training set, a fitted classifier and what to record about it.
type Fit = Callable[[Sequence[TrainingSet]], Sequence[tuple[Any, dict[str, Any]]]]


def run_cell(
    cell: Mapping[str, str],
    fit: Fit,
    inputs: Mapping[str, str],
    seeds: Sequence[int],
    settings: Mapping[str, Any],
    code: str,
    output: str,
    together: int = 1,
) -> None:
    """Score `fit` on `inputs["table"]` and the chosen seeds of `inputs["splits"]`, and write a score file."""
    splits = [split for split in read_splits(inputs["splits"]) if split.seed in seeds]
    checksums = {name: checksum(path) for name, path in inputs.items()}
    identity = {**cell, "settings": json.dumps(settings), "inputs": json.dumps(checksums), "code": code}
    table = read_columns(inputs["table"], splits)
    write_scores(score_splits(table, splits, fit, identity, journal_of(output), together), output)


def score_splits(
    table: pd.DataFrame,
    splits: Sequence[Split],
    fit: Fit,
    identity: Mapping[str, Any],
    journal: Path,
    together: int = 1,
) -> pd.DataFrame:
    """A row per split, fitted `together` at a time. `identity` holds all that decides the result, and joins each row.

    Splits that a killed job of the same identity had finished are taken from `journal`.
    """
    saved = read_record(journal) if journal.exists() else {}
    done = saved["done"] if saved.get("identity") == identity else []
    finished = {(row["seed"], row["fold"]) for row in done}
    waiting = [split for split in splits if (split.seed, split.fold) not in finished]
    logging.info("%d splits to run, %d from the journal", len(waiting), len(splits) - len(waiting))
    for start in range(0, len(waiting), together):
        done += _score(table, waiting[start : start + together], fit)
        write_record({"identity": identity, "done": done}, journal)
    stamp = {"version": __version__, "finished": datetime.now(UTC).isoformat(timespec="microseconds")}
    seeds = {split.seed for split in splits}
    return pd.DataFrame([{**identity, **row, **stamp} for row in done if row["seed"] in seeds])


def _score(table: pd.DataFrame, splits: Sequence[Split], fit: Fit) -> list[dict[str, Any]]:
    labels, start = np.unique(table["label"].to_numpy(), return_inverse=True)[1], time.perf_counter()
    fitted = fit([TrainingSet(split.rows(table)[0], labels[split.train], split.seed) for split in splits])
    rows = []
    for split, (classifier, details) in zip(splits, fitted, strict=True):
        probabilities = classifier.predict_proba(split.rows(table)[1])
        scores = fold_scores(probabilities, labels[split.test], labels[split.train])
        logging.info("seed %d, fold %d: %s", split.seed, split.fold, scores)
        rows.append({"seed": split.seed, "fold": split.fold, **scores, **details})
    seconds = (time.perf_counter() - start) / len(splits)
    return [row | {"seconds": seconds} for row in rows]
