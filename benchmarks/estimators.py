"""CPU seconds of the default model, beside its peers and feature by feature, on simulated panels."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival
from knowstfm.data.simulated import Simulation, simulate_panel, write_simulated_graph
from knowstfm.estimator import predict_relabelled
from knowstfm.graphs.sources import read_graph
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import seconds, usual_and_tenfold

SAMPLES, GENES, PATHWAYS = 100, 20_000, 1_000
LABELLINGS = 32


def halves(samples: int) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Training rows, their labels, and as many new rows."""
    panel = simulate_panel(0, Simulation(samples=2 * samples, genes=GENES, pathways=PATHWAYS))
    genes, labels = panel.iloc[:, 2:], pd.factorize(panel["label"])[0]
    KnowsTFMClassifier().fit(genes[:20], labels[:20])  # loads the weights
    return genes[:samples], labels[:samples], genes[samples:]


def fit_and_predict(model: Any, X: pd.DataFrame, y: Any, new: pd.DataFrame, **options: Any) -> Callable[[], Any]:
    return lambda: model.fit(X, y, **options).predict(new)


def beside_peers() -> Iterator[dict]:
    models = {
        "KnowsTFM": KnowsTFMClassifier(),
        "Random forest": RandomForestClassifier(random_state=0),
        "Cross-validated logistic regression": make_pipeline(StandardScaler(), LogisticRegressionCV()),
    }
    for samples, repeats in (SAMPLES, 3), (10 * SAMPLES, 1):
        data = halves(samples)
        with warnings.catch_warnings(action="ignore"):
            best = {
                name: min(seconds(fit_and_predict(model, *data)) for _ in range(repeats))
                for name, model in models.items()
            }
        ours, *peers = best.values()
        yield {"samples": samples, **best, "against the faster peer": f"{min(peers) / ours:.1f}×"}


def features(folder: Path, scale: int) -> dict[str, Callable[[], Any]]:
    (X, y, new), rng = halves(SAMPLES * scale), np.random.default_rng(0)
    write_simulated_graph(folder / "kg.csv", Simulation(genes=GENES, pathways=PATHWAYS))
    graph, evidence = read_graph(folder / "kg.csv"), pd.Series(rng.normal(size=GENES), X.columns.str.lower())
    record = {"age": rng.normal(60, 10, len(X)), "stage": rng.choice(["I", "II", "III"], len(X))}
    with_record, new_with_record = X.assign(**record), new.assign(**record)
    outcome = pd.DataFrame({"time": rng.exponential(1 + y), "event": rng.random(len(y)) < 0.7})
    foreign = 0.7 * new + rng.normal(size=GENES).astype("float32")
    model, orders = KnowsTFMClassifier(), [rng.permutation(y) for _ in range(LABELLINGS)]
    work = {
        "Fit a classifier": lambda: model.fit(X, y),
        "Predict as many rows": lambda: model.predict_proba(new),
        "Predict one row": lambda: model.predict_proba(new[:1]),
        "Importances": lambda: model.feature_importances_,
        "Save and load": lambda: (model.save(folder / "model"), model.load(folder / "model")),
        "Predict rows from another platform, one by one": lambda: model.predict_proba(foreign),
        "`for_cohort` on those rows, and predict": lambda: model.for_cohort(foreign).predict_proba(foreign),
        "Fit and predict with a graph": fit_and_predict(KnowsTFMClassifier(graph=graph), X, y, new),
        "With evidence on every gene": fit_and_predict(KnowsTFMClassifier(evidence=evidence), X, y, new),
        "With covariates": fit_and_predict(KnowsTFMClassifier(covariates=[*record]), with_record, y, new_with_record),
        "With three batches": fit_and_predict(KnowsTFMClassifier(), X, y, new, batches=np.arange(len(y)) % 3),
        "A number": fit_and_predict(KnowsTFMRegressor(), X, y + rng.normal(size=len(y)), new),
        "Survival": fit_and_predict(KnowsTFMSurvival(), X, outcome, new),
    }
    if scale == 1:  # at ten times the size, each labelling selects its own columns and so costs a whole fit
        permuted = KnowsTFMClassifier(allow_shift=True)
        work[f"{LABELLINGS} orders of the labels, by `predict_relabelled`"] = lambda: predict_relabelled(
            permuted, X, orders, new
        )
    return work


def measure(folder: Path) -> Iterator[dict]:
    def one_size(folder: Path, scale: int) -> dict[str, float]:
        return {name: seconds(work) for name, work in features(folder, scale).items()}

    return usual_and_tenfold(folder, one_size)
