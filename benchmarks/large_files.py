"""A whole study, and `fit` on large files of simulated values under a 6 GB cap."""

from collections.abc import Iterator
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from limits import CAP, CELLS, sparse_logs
from timing import apart, cost

GENES, PLANTED = 20_000, 100


def write_text(path: Path, rows: int) -> None:
    rng, labels = np.random.default_rng(0), np.arange(rows) % 2
    values = rng.normal(8, 1, (rows, GENES)) + np.outer(labels, np.arange(GENES) < PLANTED)
    table = pd.DataFrame(values.round(3)).add_prefix("G").assign(label=np.array(["no", "yes"])[labels])
    table.rename(index="S{}".format).to_csv(path, index_label="sample")


def write_sparse(path: Path, rows: int) -> None:
    logs, labels = sparse_logs(rows)
    sheet = pd.DataFrame({"label": np.array(["no", "yes"])[labels]}).rename(index="S{}".format)
    genes = pd.DataFrame(index=[f"G{gene}" for gene in range(logs.shape[1])])
    anndata.AnnData(logs.astype(np.float32), sheet, genes).write_h5ad(path)


def measure(folder: Path) -> Iterator[dict]:
    for name, write, file, rows in [
        ("study", write_text, "x.csv", 100),
        ("fit", write_text, "x.csv", 1_000),
        ("fit", write_text, "x.csv", 5_000),
        ("fit", write_sparse, "x.h5ad", CELLS),
    ]:
        apart(write, folder / file, rows)
        line = f"{name} {file} --label label --out {name}{rows}" + " --cores 1" * (name == "study")
        yield {"Command": name, "File": f"{file}, {rows:,} samples", "Cost": cost(folder, line, CAP)}
