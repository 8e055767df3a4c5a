"""The model card's figures for numbers and survival, beside a study's baselines on the same folds.

    python benchmarks/endpoints.py DATA_DIR [SUITE ...]

DATA_DIR has cohorts/ and endpoints/, as docs/formats.md says. Each task is scored on 3 seeds x 3 folds.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import read_cohort, report
from knowstfm import KnowsTFMRegressor, KnowsTFMSurvival
from knowstfm.evaluation.baselines import build_baseline
from knowstfm.targets.continuous import ContinuousTarget
from knowstfm.targets.survival import SurvivalTarget
from sklearn.model_selection import KFold, StratifiedKFold

SUITES = ["survival", "survival-clinical", "survival-tables", "regression", "regression-tables"]
CLINICAL = ["age", "sex", "stage", "grade", "t_stage", "node", "ecog"]
SEEDS, FOLDS, BASELINE_GENES = 3, 3, 100


def read_tasks(data: Path, suite: str) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame | pd.Series, list[str]]]:
    """Each task's name, columns, outcome and covariates."""
    kind, _, variant = suite.partition("-")
    if variant == "tables":
        manifest = pd.read_csv(data / "endpoints/MANIFEST.tsv", sep="\t")
        for name in manifest.loc[manifest["kind"] == kind, "name"]:
            table, outcome = pd.read_parquet(data / f"endpoints/{name}.parquet"), ["time", "event"]
            if kind == "survival":
                yield name, table.drop(columns=outcome), table[outcome], []
            else:
                yield name, table.drop(columns="label"), table["label"], []
        return
    tasks = pd.read_csv(data / "cohorts/TASKS.tsv", sep="\t")
    for name, column in tasks.loc[tasks["kind"] == kind, ["cohort", "column"]].to_numpy():
        outcome = [column, "event"] if kind == "survival" else [column]
        genes, sheet = read_cohort(data, name, outcome)
        covariates = [each for each in CLINICAL if variant and each in sheet and sheet[each].nunique() > 1]
        if covariates or not variant:
            yield f"{name} {column}", genes.join(sheet[covariates]), sheet[outcome].squeeze(axis=1), covariates


def score_suite(data: Path, suite: str) -> None:
    is_survival, rows, covered = suite.startswith("survival"), [], []
    for task, table, outcome, covariates in read_tasks(data, suite):
        target, values = (SurvivalTarget if is_survival else ContinuousTarget).learn(outcome)
        y = target.to_y(values)
        for seed in range(SEEDS):
            ours = (KnowsTFMSurvival if is_survival else KnowsTFMRegressor)(covariates=covariates or None)
            models = {
                name: build_baseline(name, target, 0, covariates, BASELINE_GENES) for name in target.baseline_names
            }
            splitter = (StratifiedKFold if is_survival else KFold)(FOLDS, shuffle=True, random_state=seed)
            folds = list(splitter.split(table, values[:, 1] if is_survival else None))
            for name, model in ({"knowstfm": ours} | models).items():
                predicted = np.empty(len(table))
                for training, test in folds:
                    predicted[test] = model.fit(table.iloc[training], y[training]).predict(table.iloc[test])
                    if model is ours and not is_survival:
                        low, high = model.predict_interval(table.iloc[test]).T
                        covered.append(((low <= y[test]) & (y[test] <= high)).mean())
                # Risks from different folds have no common scale, so the C-index is taken within each.
                parts = [test for _, test in folds] if is_survival else [np.arange(len(table))]
                score = np.mean([target.score(predicted[None, part], values[part]).value for part in parts])
                rows.append({"task": task, "model": name, target.metric: score})
    report(pd.DataFrame(rows), "knowstfm", ours_first=True)
    if covered:
        print(f"90% intervals held {np.mean(covered):.1%} of the held-out values")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA_DIR")
    parser.add_argument("suites", nargs="*", default=SUITES)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # of constant columns and unseen categories, in every fold
    for suite in arguments.suites:
        print(f"\n{suite}")
        score_suite(arguments.data, suite)
