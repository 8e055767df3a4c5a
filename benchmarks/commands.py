"""What a user waits for at the command line, on simulated cohorts with evidence, covariates, batches and survival."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import KNOWSTFM

GENES, PLANTED, FACTORS = 20_000, 100, 10
CASES = {
    "classes": "--label response",
    "evidence": "--label response --evidence earlier.csv",
    "covariates": "--label response --covariates age stage",
    "batches": "--label response --batch site",
    "survival": "--time months --event died",
}
COMMANDS = ("fit", "predict", "validate", "study")


def write_cohorts(folder: Path, rows: int) -> None:
    """Two of so many rows each. Their effect is clear, so that no study stops its permutations early."""
    rng, genes = np.random.default_rng(0), pd.Index([f"G{gene}" for gene in range(GENES)], name="gene")
    effects, loadings = 1.0 * (np.arange(GENES) < PLANTED), 0.3 * rng.normal(size=(FACTORS, GENES))
    earlier = pd.DataFrame({"logFC": effects + rng.normal(0, 0.3, GENES)}, genes)
    earlier.to_csv(folder / "earlier.csv")
    for name in ("first", "second"):
        ids, responds = pd.Index([f"{name}{row}" for row in range(rows)], name="sample"), np.arange(rows) % 2
        values = rng.normal(8, 1, (rows, GENES)) + rng.normal(size=(rows, FACTORS)) @ loadings
        pd.DataFrame((values + np.outer(responds, effects)).T.round(3), genes, ids).to_csv(folder / f"{name}.csv")
        sheet = {
            "response": np.array(["no", "yes"])[responds],
            "months": rng.exponential(10 + 90 * responds).round(1) + 0.1,
            "died": (rng.random(rows) < 0.7).astype(int),
            "age": rng.integers(40, 80, rows),
            "stage": rng.choice(["I", "II", "III"], rows),
            "site": rng.choice(["north", "south"], rows),
        }
        pd.DataFrame(sheet, ids).to_csv(folder / f"{name}_sheet.csv")


def cost(folder: Path, line: str) -> str:
    """CPU seconds of a command and its jobs, and the peak memory of the largest of them."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with (folder / "log.txt").open("w") as log:
        words = [KNOWSTFM, *line.split(), "--hgnc", "none"]
        process = subprocess.Popen(words, cwd=folder, env=one_thread, stdout=log, stderr=log)
        _, process.returncode, used = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError((folder / "log.txt").read_text()[-3000:])
    return f"{used.ru_utime + used.ru_stime:.0f} s, {used.ru_maxrss / 2**20:.1f} GB"


def command_lines(case: str) -> dict[str, str]:
    first, second = (f"{name}.csv --samples {name}_sheet.csv" for name in ("first", "second"))
    return {
        "fit": f"fit {first} {CASES[case]} --out {case}.model",
        "predict": f"predict {case}.model {second} --out {case}.tsv",
        "validate": f"validate {case}.model {second} --out {case}_validation",
        "study": f"study {first} {CASES[case]} --cores 1 --out {case}_study",
    }


def measure(folder: Path, rows: int = 100, commands: tuple[str, ...] = COMMANDS) -> Iterator[dict]:
    write_cohorts(folder, rows)
    for case in CASES:
        lines = command_lines(case)
        yield {f"{rows:,} × {GENES:,}": case} | {name: cost(folder, lines[name]) for name in commands}
