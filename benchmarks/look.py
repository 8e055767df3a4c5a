"""False alarms of a report's look at the data: `python benchmarks/look.py PANELS_FOLDER GRAPH`.

Outliers are counted in each Parquet panel as it is, and with one sample spoilt by noise. Pathways are sought with
the labels shuffled, so every one that is found is false.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from knowstfm.cohort.cohort import Cohort
from knowstfm.features.normalisation import Measurement
from knowstfm.graphs.sources import load_graph
from knowstfm.study.enrichment import find_pathways
from knowstfm.study.outliers import find_outliers
from knowstfm.study.scoring import Scoring

SHUFFLES = 3  # of each panel
NOISE = 2  # in each gene's standard deviations


def main(folder: str, graph_file: str) -> None:
    graph, rng, counts = load_graph(graph_file), np.random.default_rng(0), Counter[str]()
    for path in sorted(Path(folder).glob("*.parquet")):
        table = pd.read_parquet(path)
        labels, numbers = table.pop("label").astype(str).tolist(), table.select_dtypes(np.number)
        genes = pd.DataFrame(numbers.to_numpy(np.float32), columns=numbers.columns).rename(str)
        cohort = Cohort(genes, labels, list(genes.index), "label", None, Measurement("genes", "log"), [])
        spoilt = genes.to_numpy().copy()
        spoilt[0] += NOISE * np.nanstd(spoilt, axis=0) * rng.normal(size=genes.shape[1])
        named, with_spoilt = (
            find_outliers(each, np.ones(genes.shape[1], bool), cohort.codes, cohort.group_codes)
            for each in (genes, pd.DataFrame(spoilt))
        )
        counts.update({"panels": 1, "samples": len(genes), "outliers": len(named), "panels with any": int(bool(named))})
        counts["spoilt samples found"] += any(outlier.position == 0 for outlier in with_spoilt)
        for seed in range(SHUFFLES):
            shuffled = replace(cohort, labels=rng.permutation(labels).tolist())
            if found := find_pathways(shuffled, Scoring.of(shuffled), graph, seed):
                counts["shuffles"] += 1
                counts["with an enriched or doubtful pathway"] += len(found.holding) + len(found.doubtful) > 0
                counts["with an enriched pathway"] += len(found.holding) > 0
    print(*(f"{name}: {count:,}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
