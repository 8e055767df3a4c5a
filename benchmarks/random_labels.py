"""How often a study says "Yes" of random labels: `python benchmarks/random_labels.py [PANELS_FOLDER]`.

Every second study has each profile two or three times, with noise and under new ids, and nothing says so.
The profiles are simulated, or drawn from the Parquet panels in the folder.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.data.simulated import Simulation, simulate_panel
from knowstfm.study.crossvalidation import compare_arms
from knowstfm.study.design import MODEL, Design
from knowstfm.study.permutations import permutation_record
from knowstfm.study.scoring import Scoring
from knowstfm.study.verdict import judge

STUDIES, GENES, PERMUTATIONS, REPEATS = 200, 500, 199, 3
DESIGN = Design(model="default", adaptation="auto", folds=4, seed=0)
REPLICATE_CORRELATIONS = (0.97, 0.99, 0.999)


def random_study(number: int, panels: list[Path]) -> pd.DataFrame:
    rng = np.random.default_rng(number)
    panel = pd.read_parquet(rng.choice(panels)) if panels else simulate_panel(number, Simulation(genes=GENES))
    genes = panel.drop(columns=["sample", "label"]).sample(GENES, axis=1, random_state=rng)
    genes = genes.sample(min(len(genes), rng.integers(20, 41)), random_state=rng)
    table = genes.assign(response=rng.permutation(np.arange(len(genes)) % 2))
    if number % 2:
        table = pd.concat([table] * rng.integers(2, 4))
        noise = genes.std(axis=1).mean() * np.sqrt(1 / rng.choice(REPLICATE_CORRELATIONS) - 1)
        table[genes.columns] += rng.normal(0, noise, (len(table), GENES))
    return table.set_axis(pd.Index([f"S{n}" for n in rng.permutation(len(table))], name="sample"))


def says_yes(path: Path) -> bool:
    options = {"data": str(path), "label": "response", "hgnc": "none", "features": "genes"}
    cohort = read_cohort(CohortOptions.from_flat(options))
    arms, scoring = compare_arms(cohort, None, DESIGN, REPEATS, shuffles=0).predictions, Scoring.of(cohort)
    verdict = judge(arms, scoring, np.zeros(PERMUTATIONS))
    if verdict.rows[MODEL].score.low <= verdict.chance:  # then no permutation test could make it a "Yes"
        return False
    permuted = permutation_record(cohort, None, DESIGN, range(1, PERMUTATIONS + 1))["scores"]
    return judge(arms, scoring, np.array(permuted)).predictable


if __name__ == "__main__":
    panels = sorted(Path(sys.argv[1]).glob("*.parquet")) if sys.argv[1:] else []
    yes: Counter[str] = Counter()
    with TemporaryDirectory() as folder:
        for number in range(STUDIES):
            random_study(number, panels).to_csv(path := Path(folder, "study.csv"))
            yes["with replicates" if number % 2 else "without"] += says_yes(path)
    print(f'"Yes" in {yes.total()} of {STUDIES} studies: {dict(yes)}')
