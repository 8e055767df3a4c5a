"""Scoring one cell of the grid on all its splits, with a journal that survives a kill."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss, roc_auc_score

from knowstfm import __version__
from knowstfm.experiment.scores import write_scores
from knowstfm.experiment.splits import Split, read_columns, read_splits
from knowstfm.pipeline.digest import checksum
from knowstfm.pipeline.records import read_record, write_record

# Training rows, their labels and the seed -> a fitted classifier, and what to record about it. It never sees test rows.
Fit = Callable[[pd.DataFrame, NDArray, int], tuple[Any, dict[str, Any]]]


def run_cell(
    cell: Mapping[str, str],
    fit: Fit,
    inputs: Mapping[str, str],
    seeds: Sequence[int],
    settings: Mapping[str, Any],
    code: str,
    output: str,
) -> None:
    """Score `fit` on `inputs["table"]` and the chosen seeds of `inputs["splits"]`, and write a score file."""
    splits = [split for split in read_splits(inputs["splits"]) if split.seed in seeds]
    checksums = {name: checksum(path) for name, path in inputs.items()}
    identity = {**cell, "settings": json.dumps(settings), "inputs": json.dumps(checksums), "code": code}
    journal = Path(output).with_suffix(".journal.json")
    write_scores(score_splits(read_columns(inputs["table"], splits), splits, fit, identity, journal), output)
    journal.unlink()


def score_splits(
    table: pd.DataFrame, splits: Sequence[Split], fit: Fit, identity: Mapping[str, Any], journal: Path
) -> pd.DataFrame:
    """A row per split. `identity` holds all that decides the result, and is recorded in each row.

    Splits that a killed job of the same identity had finished are taken from `journal`.
    """
    saved = read_record(journal) if journal.exists() else {}
    done: dict[str, dict] = saved["done"] if saved.get("identity") == identity else {}
    keys = [f"seed {split.seed}, fold {split.fold}" for split in splits]
    for key, split in zip(keys, splits, strict=True):
        resumed = key in done
        if not resumed:
            done[key] = {"seed": split.seed, "fold": split.fold, **_score(table, split, fit)}
            write_record({"identity": identity, "done": done}, journal)
        logging.info("%s: %.3f%s", key, done[key]["balanced_accuracy"], " (from the journal)" * resumed)
    finished = datetime.now(UTC).isoformat(timespec="microseconds")
    return pd.DataFrame([{**identity, **done[key], "version": __version__, "finished": finished} for key in keys])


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


def _score(table: pd.DataFrame, split: Split, fit: Fit) -> dict[str, Any]:
    rows, labels = table[split.columns], np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    start = time.perf_counter()
    classifier, details = fit(rows.iloc[split.train], labels[split.train], split.seed)
    probabilities = classifier.predict_proba(rows.iloc[split.test])
    seconds = time.perf_counter() - start
    return metrics(probabilities, labels[split.test], np.bincount(labels[split.train])) | {"seconds": seconds} | details
