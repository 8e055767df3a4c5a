"""The model card's figures across cohorts: another lab's samples, and evidence from another lab's study.

    python benchmarks/cohorts.py DATA_DIR [transfer] [evidence]

DATA_DIR/cohorts/ is laid out as docs/formats.md says. A family is a set of cohorts that share a label, and each cohort
is paired with the next of its family. Families are the unit of every mean and interval.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from knowstfm import KnowsTFMClassifier
from knowstfm.evaluation.comparisons import compare
from knowstfm.targets.class_metrics import balanced_accuracy, roc_auc
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

SURE = 0.9
BASELINE_GENES, PAIRS, PAIR_CANDIDATES = 500, 25, 60
SAMPLES_PER_CLASS, DRAWS, LISTED_GENES = (3, 10), 4, 100


@dataclass(frozen=True)
class Labelled:
    genes: pd.DataFrame
    labels: np.ndarray

    def effects(self) -> pd.DataFrame:
        """Genes x classes: each class's departure from the classes' mean, in padded deviations within classes."""
        means = self.genes.groupby(self.labels).mean()
        within = np.sqrt(np.square(self.genes - means.to_numpy()[self.labels]).sum() / (len(self.labels) - len(means)))
        return ((means - means.mean()) / (within + within.median())).T

    def best(self, count: int) -> pd.Index:
        return np.square(self.effects()).sum(axis=1).nlargest(count).index


def read_cohort(data: Path, name: str, columns: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes that vary and the sheet, of the samples that have these columns."""
    sheet = pd.read_csv(data / f"cohorts/{name}.samples.tsv", sep="\t", dtype={"sample": str}).dropna(subset=columns)
    genes = pd.read_parquet(data / f"cohorts/{name}.parquet").set_index("sample").loc[sheet["sample"]]
    genes = genes.astype(np.float32) / 100
    return genes.loc[:, genes.nunique() > 1], sheet.set_index("sample")


def cohort_pairs(data: Path) -> Iterator[tuple[str, Labelled, Labelled]]:
    tasks = pd.read_csv(data / "cohorts/TASKS.tsv", sep="\t")
    for family, members in tasks[tasks["kind"] == "transfer"].groupby("family"):
        cohorts = []
        for name, column in zip(members["cohort"], members["column"], strict=True):
            genes, sheet = read_cohort(data, name, [column])
            cohorts.append(Labelled(genes, np.unique(sheet[column], return_inverse=True)[1]))
        for place, cohort in enumerate(cohorts):
            yield str(family), cohort, cohorts[(place + 1) % len(cohorts)]


def knowstfm(training: Labelled, batches: list[pd.DataFrame]) -> list[np.ndarray]:
    """Probabilities for the first batch's samples one by one, and then for each batch as a whole."""
    model = KnowsTFMClassifier(class_weight="balanced").fit(training.genes, training.labels)
    return [model.predict_proba(batches[0]), *(model.for_cohort(each).predict_proba(each) for each in batches)]


def logistic(training: Labelled, batches: list[pd.DataFrame]) -> list[np.ndarray]:
    """On z scores of the best genes. A batch is standardised by itself, and a single sample as the training rows."""
    genes = training.best(BASELINE_GENES)

    def scores(rows: pd.DataFrame, scale: pd.DataFrame) -> pd.DataFrame:
        return (rows[genes] - scale[genes].mean()) / (scale[genes].std(ddof=0) + 1e-6)

    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
    model.fit(scores(training.genes, training.genes), training.labels)
    scaled = [scores(batches[0], training.genes), *(scores(each, each) for each in batches)]
    return [model.predict_proba(each) for each in scaled]


def gene_pairs(training: Labelled, batches: list[pd.DataFrame]) -> list[np.ndarray]:
    """A vote of disjoint top-scoring pairs for each class (Tan et al. 2005), which reads no other sample."""
    values, ranks, voters = training.genes.to_numpy(), rankdata(training.genes, axis=1), []
    for label in range(training.labels.max() + 1):
        weights = np.where(inside := training.labels == label, 1 / inside.sum(), -1 / (~inside).sum())
        gaps = weights @ ranks / (ranks.std(axis=0) + 1)
        high, low = np.argsort(-gaps)[:PAIR_CANDIDATES], np.argsort(gaps)[:PAIR_CANDIDATES]
        merit = np.tensordot(weights, values[:, high, None] > values[:, None, low], 1)
        chosen: list[tuple[int, int]] = []
        for first, second in zip(*np.unravel_index(np.argsort(-merit, None, stable=True), merit.shape), strict=True):
            if len(chosen) < PAIRS and all(high[first] != up and low[second] != down for up, down in chosen):
                chosen.append((high[first], low[second]))
        voters.append(np.array(chosen).T)
    rows = [each[training.genes.columns].to_numpy() for each in (batches[0], *batches)]
    votes = [np.column_stack([(each[:, up] > each[:, down]).sum(1) + 0.5 for up, down in voters]) for each in rows]
    return [each / each.sum(axis=1, keepdims=True) for each in votes]


def score_transfer(data: Path) -> None:
    rows = []
    for family, training, new in cohort_pairs(data):
        shared = Labelled(training.genes[training.genes.columns.intersection(new.genes.columns)], training.labels)
        batches = [new.genes, *(new.genes[new.labels == label] for label in range(new.labels.max() + 1))]
        for method, given in [(knowstfm, training), (logistic, shared), (gene_pairs, shared)]:
            single, cohort, *by_class = method(given, batches)
            sure, right = single.max(axis=1) >= SURE, single.argmax(axis=1) == new.labels
            scores = {
                "single": balanced_accuracy(single[None], new.labels).value,
                "cohort": balanced_accuracy(cohort[None], new.labels).value,
                "one class": np.mean([(each.argmax(axis=1) == label).mean() for label, each in enumerate(by_class)]),
                "AUC": roc_auc(cohort[None], new.labels).value,
                "sure calls right": right[sure].mean() if sure.any() else np.nan,
                "sure share": sure.mean(),
            }
            rows.append({"family": family, "model": method.__name__} | scores)
    report(pd.DataFrame(rows), "knowstfm", ours_first=True)


def score_evidence(data: Path) -> None:
    rows = []
    for family, earlier, cohort in cohort_pairs(data):
        table = earlier.effects()
        evidence = {
            "none": None,
            "table": table,
            "list": np.sign(table.loc[earlier.best(LISTED_GENES)]),
            "shuffled": table.set_axis(np.random.default_rng(0).permutation(table.index)),
            "flipped": -table,
        }
        designs = [(f"{size} a class", size, draw) for size in SAMPLES_PER_CLASS for draw in range(DRAWS)]
        for title, size, draw in [*designs, ("two thirds", len(cohort.labels), 0)]:
            rng, is_training = np.random.default_rng(draw), np.zeros(len(cohort.labels), bool)
            for label in range(cohort.labels.max() + 1):
                members = rng.permutation(np.flatnonzero(cohort.labels == label))
                is_training[members[: min(size, 2 * len(members) // 3)]] = True
            for name, given in evidence.items():
                model = KnowsTFMClassifier(class_weight="balanced", evidence=given)
                model.fit(cohort.genes[is_training], cohort.labels[is_training])
                score = balanced_accuracy(
                    model.predict_proba(cohort.genes[~is_training])[None], cohort.labels[~is_training]
                )
                rows.append({"family": family, "model": name, title: score.value})
    report(pd.DataFrame(rows), "none", ours_first=False)


def report(rows: pd.DataFrame, reference: str, ours_first: bool) -> None:
    """Means, and paired 95% intervals of the differences from the `reference` model."""
    units = rows.groupby(["model", rows.columns[0]], sort=False).mean()
    print(units.groupby("model", sort=False).mean().round(3).to_string())
    for model in units.index.unique("model").drop(reference):
        first, second = (reference, model) if ours_first else (model, reference)
        for column in units:
            if (pair := units[column].unstack("model")[[first, second]].dropna()).size:
                found = compare(pair[first], pair[second])
                print(f"{first} - {second}, {column}: {found.mean:+.3f} [{found.low:+.3f}, {found.high:+.3f}]")


if __name__ == "__main__":
    suites = {"transfer": score_transfer, "evidence": score_evidence}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("suites", nargs="*", default=list(suites))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # of genes that are constant in a few samples
    for suite in arguments.suites:
        print(f"\n{suite}")
        suites[suite](arguments.data)
