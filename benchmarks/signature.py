"""A signature of ten genes against the lasso and against logistic regression on the top ten, on the same folds.

    python benchmarks/signature.py DATA_DIR      # the panels of presets/laptop.yaml, from DATA_DIR/panels
    python benchmarks/signature.py               # simulated cohorts, on which the signature's design was chosen

Each model chooses its genes from the training rows alone, and weighs the classes equally. The score is balanced
accuracy, averaged over 3 repeats of 5 folds. Intervals are Student's, over the paired data sets.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from knowstfm import KnowsTFMClassifier
from knowstfm.evaluation.comparisons import compare
from knowstfm.evaluation.splits import make_splits
from knowstfm.priors.default.expression import Expression
from knowstfm.priors.default.studies import Studies
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

FOLDS, REPEATS = 5, 3
LOG_STRENGTHS, BISECTIONS = (-6.0, 4.0), 12  # of the lasso's C
LASSO_GENES = 1000  # the top ones by F; it is only to save time, since so sparse a fit never reaches the others
SIMULATED_COHORTS, SIMULATED_GENES = 40, 2000


def lasso(scores: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """(1 + genes, models): each class against the rest, at the weakest penalty that keeps `size` genes in all."""
    wanted = [labels == code for code in range(labels.max() + 1)] if labels.max() > 1 else [labels]
    (low, high), best = LOG_STRENGTHS, np.zeros((1 + scores.shape[1], len(wanted)))
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        settings = {"C": np.exp(middle), "l1_ratio": 1, "solver": "liblinear", "class_weight": "balanced"}
        fits = [LogisticRegression(**settings, intercept_scaling=10, random_state=0).fit(scores, y) for y in wanted]
        weights = np.column_stack([np.append(fit.intercept_, fit.coef_) for fit in fits])
        if (used := weights[1:].any(axis=1).sum()) > size:
            high = middle
        else:
            low, best = middle, weights
        if used == size:
            break
    return best


def predict_all(rows: pd.DataFrame, labels: np.ndarray, new: pd.DataFrame, size: int) -> dict[str, np.ndarray]:
    model = KnowsTFMClassifier(class_weight="balanced").fit(rows, labels)
    signature = model.signature(size)
    signature.allow_shift = True
    ranked = np.argsort(-np.nan_to_num(f_classif(rows.to_numpy(), labels)[0]))[:LASSO_GENES]
    known, fresh = (each.to_numpy(float)[:, ranked] for each in (rows, new))
    known, fresh = ((each - known.mean(axis=0)) / known.std(axis=0) for each in (known, fresh))

    def logistic(genes: np.ndarray) -> np.ndarray:
        return LogisticRegression(class_weight="balanced").fit(known[:, genes], labels).predict(fresh[:, genes])

    weights = lasso(known, labels, size)
    logits, chosen = fresh @ weights[1:] + weights[0], np.flatnonzero(weights[1:].any(axis=1))
    return {
        "signature": signature.predict(new),
        "lasso": logits.argmax(axis=1) if labels.max() > 1 else logits[:, 0] > 0,
        "lasso, refitted": logistic(chosen if len(chosen) else np.arange(1)),
        "top genes": logistic(np.arange(size)),
    }


def cross_validate(genes: pd.DataFrame, labels: np.ndarray, size: int) -> pd.Series:
    scores = []
    for seed in range(REPEATS):
        parts = []
        for split in make_splits(labels, FOLDS, [seed]):
            training, test = split.rows(genes)
            parts.append(pd.DataFrame(predict_all(training, labels[split.train], test, size), split.test, dtype=int))
        scores.append(pd.concat(parts).sort_index().apply(lambda calls: balanced_accuracy_score(labels, calls)))
    return pd.DataFrame(scores).mean()


def panels(data: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    preset = yaml.safe_load((Path(__file__).parents[1] / "presets/laptop.yaml").read_bytes())
    for name in preset["panels"]["datasets"]:
        table = pd.read_parquet(data / f"panels/{name}.parquet").drop(columns="sample", errors="ignore")
        labels = pd.factorize(table.pop("label"), sort=True)[0]
        yield name, pd.DataFrame(table.to_numpy(float), columns=table.columns), labels


def simulated() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    for seed in range(SIMULATED_COHORTS):
        rng = np.random.default_rng(seed)
        classes = int(rng.choice([2, 2, 2, 3, 4, 6]))
        labels = np.arange(classes * rng.integers(8, 40)) % classes
        study = Studies(Expression(strength=(0.5, 2))).draw(rng, [labels], SIMULATED_GENES, classes)[0]
        yield f"simulated {seed}", pd.DataFrame(study.values).dropna(axis=1).add_prefix("G"), study.labels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA_DIR")
    parser.add_argument("--size", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # of genes that are constant in a fold
    cohorts = panels(arguments.data) if arguments.data else simulated()
    table = pd.DataFrame({name: cross_validate(genes, labels, arguments.size) for name, genes, labels in cohorts}).T
    print(table.round(3).to_string(), f"\n{table.mean().round(3).to_string()}\n", sep="\n")
    for rival in table.columns[1:]:
        lead = compare(table["signature"], table[rival])
        print(
            f"signature minus {rival}: {lead.mean:+.3f} ({lead.low:+.3f} to {lead.high:+.3f}), "
            f"{lead.wins} wins and {lead.losses} losses"
        )
