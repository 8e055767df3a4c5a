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
from sklearn.metrics import log_loss, roc_auc_score

from knowstfm import __version__
from knowstfm.experiment.scores import write_scores
from knowstfm.experiment.splits import Split, read_columns, read_splits
from knowstfm.pipeline.digest import checksum
from knowstfm.pipeline.failures import journal_of
from knowstfm.pipeline.records import read_record, write_record


class Training(NamedTuple):
    """All that a fit gets to see of a split."""

    rows: pd.DataFrame
    labels: NDArray
    seed: int


# For each training set, a fitted classifier and what to record about it.
Fit = Callable[[Sequence[Training]], Sequence[tuple[Any, dict[str, Any]]]]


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


def metrics(probabilities: NDArray, answers: NDArray, counts: NDArray) -> dict[str, float]:
    """Scores of (Q, K) probabilities against class indices. `counts` are the classes' training rows.

    Means over classes take those that occur among the answers: a small fold may lack one.
    """
    present = np.unique(answers)

    def balanced_accuracy(evidence: NDArray) -> float:
        return float(np.mean([np.mean(evidence[answers == k].argmax(axis=1) == k) for k in present]))

    areas = [roc_auc_score(answers == k, probabilities[:, k]) for k in present] if len(present) > 1 else [np.nan]
    return {
        "balanced_accuracy": balanced_accuracy(probabilities),
        "roc_auc": float(np.mean(areas)),
        "log_loss": float(log_loss(answers, probabilities, labels=np.arange(len(counts)))),
        "prior_free_accuracy": balanced_accuracy(probabilities / counts),
    }


def _score(table: pd.DataFrame, splits: Sequence[Split], fit: Fit) -> list[dict[str, Any]]:
    labels, start = np.unique(table["label"].to_numpy(), return_inverse=True)[1], time.perf_counter()
    fitted = fit(
        [Training(table[split.columns].iloc[split.train], labels[split.train], split.seed) for split in splits]
    )
    rows = []
    for split, (classifier, details) in zip(splits, fitted, strict=True):
        probabilities = classifier.predict_proba(table[split.columns].iloc[split.test])
        scores = metrics(probabilities, labels[split.test], np.bincount(labels[split.train]))
        logging.info("seed %d, fold %d: %s", split.seed, split.fold, scores)
        rows.append({"seed": split.seed, "fold": split.fold, **scores, **details})
    seconds = (time.perf_counter() - start) / len(splits)
    return [row | {"seconds": seconds} for row in rows]
