"""The model card's figures: the default model, its untrained network and classical baselines on the same folds.

    python benchmarks/accuracy.py DATA_DIR [SUITE ...] [--models NAME ...]

DATA_DIR is laid out as docs/formats.md says. The suites `planted` and `bundled` need none of it.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import torch
from knowstfm import KnowsTFMClassifier, build_backbone
from knowstfm.data.genes import read_hgnc
from knowstfm.evaluation.baselines import build_baseline
from knowstfm.evaluation.comparisons import compare
from knowstfm.evaluation.splits import make_splits
from knowstfm.features.encoding import Encoder
from knowstfm.features.selection import select_columns
from knowstfm.graphs.sources import load_graph
from knowstfm.targets.class_metrics import fold_scores
from knowstfm.targets.classes import ClassTarget
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

MAX_ROWS = 1000
BASELINE_GENES = 100
type Predict = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]


def network(**settings: Any) -> Predict:
    return lambda rows, labels, queries: KnowsTFMClassifier(**settings).fit(rows, labels).predict_proba(queries)


def baseline(name: str) -> Predict:
    def predict(rows: pd.DataFrame, labels: np.ndarray, queries: pd.DataFrame) -> np.ndarray:
        kept, _ = select_columns(rows, Encoder.fit(rows), np.eye(labels.max() + 1)[labels], BASELINE_GENES)
        return (
            build_baseline(name, ClassTarget(labels.max() + 1), 0)
            .fit(rows.iloc[:, kept], labels)
            .predict_proba(queries.iloc[:, kept])
        )

    return predict


def logistic_on_all_genes(rows: pd.DataFrame, labels: np.ndarray, queries: pd.DataFrame) -> np.ndarray:
    """Unscaled, since a gene's variance is informative. Rotating first only makes it faster."""
    model = make_pipeline(PCA(), LogisticRegression(max_iter=2000))
    return model.fit(rows.to_numpy(), labels).predict_proba(queries.to_numpy())


def read_suite(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    if folder.name == "bundled":
        for name in ("breast_cancer", "digits", "iris", "wine"):
            yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path).drop(columns="sample", errors="ignore")
        yield (
            path.stem,
            table.drop(columns="label").iloc[:, : 100 if folder.name == "tabarena" else None],
            table["label"],
        )
    for path in sorted(folder.glob("*.csv")):
        table = pd.read_csv(path)
        yield path.stem, table.iloc[:, :-1], table.iloc[:, -1]


def cross_validate(predict: Predict, rows: pd.DataFrame, labels: np.ndarray, pooled: bool) -> pd.Series:
    """Means over 3 seeds x 3 folds, or one score of the pooled predictions of 5 folds."""
    if len(rows) > MAX_ROWS:
        rows, _, labels, _ = train_test_split(rows, labels, train_size=MAX_ROWS, stratify=labels, random_state=0)
    splits = make_splits(labels, 5, [42]) if pooled else make_splits(labels, 3, range(3))
    parts = []
    for split in splits:
        training, test = split.rows(rows)
        parts.append((predict(training, labels[split.train], test), labels[split.test], labels[split.train]))
    if pooled:
        parts = [tuple(map(np.concatenate, zip(*parts, strict=True)))]
    # A forest's probability of zero would otherwise cost 36 nats.
    return pd.DataFrame([fold_scores(*part, floor=1e-3) for part in parts]).mean()


def score_suite(data: Path, suite: str, chosen: list[str] | None) -> None:
    torch.manual_seed(0)
    models = {"default": network(), "untrained": network(model=build_backbone("kernelnet"))}
    models |= {name: baseline(name) for name in ("logistic", "forest")}
    if suite == "panels":
        models["logistic-all"] = logistic_on_all_genes
        graph = load_graph(next(data.glob("kg/*.csv.gz")), genes=read_hgnc(next(data.glob("annotation/hgnc*"))))
    scores = {}
    for name, rows, labels in read_suite(data / suite):
        if suite == "panels":
            models |= {"graph": network(graph=graph), "shuffled": network(graph=graph.shuffled(0, rows.columns))}
        for model in (model for model in models if not chosen or model in chosen):
            codes = pd.factorize(labels, sort=True)[0]
            scores[model, name] = cross_validate(models[model], rows, codes, pooled=suite == "tabarena")
    table = pd.DataFrame(scores).T
    print(f"\n{suite}\n{table.groupby(level=0, sort=False).mean().round(4)}")
    for metric in ("prior_free_accuracy", "log_loss") if {"graph", "shuffled"} <= set(table.index.levels[0]) else ():
        print(f"graph minus shuffled, {metric}: {compare(table[metric]['graph'], table[metric]['shuffled'])}")


def score_planted(tasks: int = 20, genes: int = 600, queries: int = 200) -> None:
    """Simulated: a tenth of the pathways move with the class, and the graph knows 70% of the links inside pathways."""
    scores: dict[tuple, list] = {}
    for (size, effect, support), seed in product([(5, 0.5, 24), (12, 0.4, 30), (30, 0.25, 60)], range(tasks)):
        rng, labels = np.random.default_rng(seed), np.arange(support + queries) % 2
        shifts = np.resize([effect, -effect], genes // size) * (np.arange(genes // size) < genes // size // 10)
        activity = labels[:, None] * shifts + rng.normal(0, 0.25, (len(labels), genes // size))
        rows = pd.DataFrame(activity.repeat(size, axis=1) + rng.normal(size=(len(labels), genes)))
        true = load_graph(nx.planted_partition_graph(genes // size, size, 0.7, 0, seed=seed))
        for name, graph in {"true": true, "shuffled": true.shuffled(seed), "none": None}.items():
            guesses = network(graph=graph)(rows[:support], labels[:support], rows[support:]).argmax(axis=1)
            scores.setdefault((size, effect, support, name), []).append(np.mean(guesses == labels[support:]))
    means = pd.DataFrame(scores).mean().rename_axis(["pathway size", "effect", "rows", "graph"])
    print(f"\nplanted (simulated)\n{means.unstack(sort=False).round(3)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("suites", nargs="*", default=["panels", "xdomain", "tabarena", "bundled", "planted"])
    parser.add_argument(
        "--models", nargs="+", help="default, untrained, logistic, forest, logistic-all, graph, shuffled"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # of constant columns and unseen categories, in every fold
    for suite in arguments.suites:
        if suite == "planted":
            score_planted()
        else:
            score_suite(arguments.data, suite, arguments.models)
