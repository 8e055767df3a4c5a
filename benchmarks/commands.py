"""What a user waits for at the command line, on simulated cohorts with each of the features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import apart, cost

GENES, PLANTED, FACTORS, LAB_OFFSET = 20_000, 100, 10, 0.5
CASES = {
    "classes": "--label response",
    "evidence": "--label response --evidence ../earlier.csv",
    "covariates": "--label response --covariates age stage",
    "batches": "--label response --batch site",
    "a number": "--label size",
    "survival": "--time months --event died",
    "signature": "--label response --signature 10",
}
SHORT_STUDY = "--repeats 1 --permutations 19 --cores 1"


def write_cohorts(folder: Path, rows: int) -> None:
    """Two of so many rows each, from different labs. Their effect is clear, so that no study stops early."""
    rng, genes = np.random.default_rng(0), pd.Index([f"G{gene}" for gene in range(GENES)], name="gene")
    effects, loadings = 1.0 * (np.arange(GENES) < PLANTED), 0.3 * rng.normal(size=(FACTORS, GENES))
    levels = rng.normal(10, 1.5, GENES)
    earlier = pd.DataFrame({"logFC": effects + rng.normal(0, 0.3, GENES)}, genes)
    earlier.to_csv(folder / "earlier.csv")
    for name in ("first", "second"):
        ids, responds = pd.Index([f"{name}{row}" for row in range(rows)], name="sample"), np.arange(rows) % 2
        own_levels = levels + rng.normal(0, LAB_OFFSET, GENES)
        values = rng.normal(own_levels, 1, (rows, GENES)) + rng.normal(size=(rows, FACTORS)) @ loadings
        pd.DataFrame((values + np.outer(responds, effects)).T.round(3), genes, ids).to_csv(folder / f"{name}.csv")
        sheet = {
            "response": np.array(["no", "yes"])[responds],
            "size": rng.normal(20 + 10 * responds, 5).round(1),
            "months": rng.exponential(10 + 90 * responds).round(1) + 0.1,
            "died": (rng.random(rows) < 0.7).astype(int),
            "age": rng.integers(40, 80, rows),
            "stage": rng.choice(["I", "II", "III"], rows),
            "site": rng.choice(["north", "south"], rows),
        }
        pd.DataFrame(sheet, ids).to_csv(folder / f"{name}_sheet.csv")


def command_lines(options: str) -> dict[str, str]:
    first, second = (f"{name}.csv --samples ../{name}_sheet.csv" for name in ("first", "second"))
    return {
        "fit": f"fit ../{first} {options} --out model",
        "predict": f"predict model ../{second} --out predictions.tsv",
        "predict --explain": f"predict model ../{second} --out explained.tsv --explain",
        "validate": f"validate model ../{second} --out validation",
        "study": f"study ../{first} {options} {SHORT_STUDY} --out study",
    }


def measure(folder: Path, sizes: list[int]) -> Iterator[dict]:
    for rows in sizes:
        apart(write_cohorts, folder, rows)
        for case, options in CASES.items():
            (place := folder / f"{case} {rows}").mkdir()
            costs = {name: cost(place, line) for name, line in command_lines(options).items()}
            yield {"Samples": f"{rows:,}", "With": case} | costs
