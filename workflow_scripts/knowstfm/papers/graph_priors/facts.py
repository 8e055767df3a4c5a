"""The study's results, small enough to commit. The table and the figures are made from these alone."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from knowstfm.io.storage import atomic_path, read_record, write_record
from knowstfm.papers.graph_priors.plan import UNTRAINED
from knowstfm.papers.graph_priors.search import chosen_settings
from knowstfm.papers.graph_priors.tasks import NestedTask, read_arrays
from knowstfm.priors.causal.samplers import FAMILIES, draw_integer, sample_graph
from knowstfm.targets.class_metrics import resampled_auc, roc_auc

RESAMPLES = 1000
FRAMES = ("scores", "tasks", "search", "structure")
FINGERPRINTS = {
    "asymmetry": "top out-degree − top in-degree",
    "hub": "largest hub (degree)",
    "modularity": "community modularity",
    "depth": "causal depth (longest path)",
}
GRAPHS = 200  # of each family, for its fingerprints


@dataclass(frozen=True)
class PriorStudyFacts:
    study: dict[str, Any]  # the settings that were run, each prior's config `entries`, and if tasks were `local`
    scores: pd.DataFrame  # prior, seed, dataset, roc_auc: pooled over the outer folds
    tasks: pd.DataFrame  # prior, dataset, minority, bootstrap_sd: of the seeds' mean difference from the baseline
    search: pd.DataFrame  # as `read_trials` gives it, with the settings as JSON
    structure: pd.DataFrame  # family, and the fingerprints of one graph

    @property
    def baseline(self) -> str:
        return self.study["priors"][0]

    @property
    def compared(self) -> list[str]:
        """The tasks that pass the minority-class filter."""
        return sorted(set(self.tasks.loc[self.tasks["minority"] >= self.study["min_minority"], "dataset"]))

    def gaps(self) -> list[str]:
        """A note on the tasks that could not be fetched or split."""
        names = self.study.get("left_out")
        return [f"Not run, and so in no mean: {', '.join(names)}. They could not be fetched or read."] if names else []

    def write(self, folder: str | PathLike[str]) -> None:
        write_record(self.study, Path(folder, "study.json"))
        for name in FRAMES:
            with atomic_path(Path(folder, f"{name}.csv")) as scratch:
                getattr(self, name).to_csv(scratch, index=False, float_format="%.5f")

    @classmethod
    def read(cls, folder: str | PathLike[str]) -> PriorStudyFacts:
        study = read_record(Path(folder, "study.json"))
        return cls(study, *(pd.read_csv(Path(folder, f"{name}.csv"), dtype={"dataset": str}) for name in FRAMES))


def gather_facts(
    study: dict[str, Any], tasks: Mapping[str, NestedTask], predictions: Iterable[str], trials: pd.DataFrame
) -> PriorStudyFacts:
    """`predictions` are files of out-of-fold probabilities: each seed of each prior in turn, the untrained last."""
    runs = dict(zip(product([*study["priors"], UNTRAINED], study["seeds"]), map(read_arrays, predictions), strict=True))
    scores, spreads = [], []
    for dataset, task in tasks.items():
        size = len(task.labels)
        # The same resampled rows serve every prior and seed: that pairs the bootstrap.
        counts = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES).astype(np.float32)
        resampled = {}
        for prior in [*study["priors"], UNTRAINED]:
            pooled = {seed: runs[prior, seed][dataset]["probabilities"] for seed in study["seeds"]}
            scores += [(prior, seed, dataset, roc_auc(each[None], task.labels).value) for seed, each in pooled.items()]
            resampled[prior] = np.mean([resampled_auc(each, task.labels, counts) for each in pooled.values()], axis=0)
        for prior, areas in resampled.items():
            spreads.append((prior, dataset, task.minority, np.nanstd(areas - resampled[study["priors"][0]], ddof=1)))
    tuned = [chosen_settings(trials, fold) for fold in range(study["protocol"]["folds"])]
    return PriorStudyFacts(
        study,
        pd.DataFrame(scores, columns=["prior", "seed", "dataset", "roc_auc"]),
        pd.DataFrame(spreads, columns=["prior", "dataset", "minority", "bootstrap_sd"]),
        trials.assign(settings=trials["settings"].map(json.dumps)),
        fingerprints(tuned, study["shape"]["nodes"], study["shape"]["node_columns"]),
    )


def fingerprint(edges: np.ndarray) -> dict[str, float]:
    """The four structural measures of an acyclic graph."""
    children, parents = edges.sum(1), edges.sum(0)
    graph = nx.from_numpy_array(edges, create_using=nx.DiGraph, edge_attr=None)
    skeleton = graph.to_undirected()
    return {
        "asymmetry": children.max() - parents.max(),
        "hub": (children + parents).max(),
        "modularity": nx.community.modularity(skeleton, nx.community.louvain_communities(skeleton, seed=0)),
        "depth": nx.dag_longest_path_length(graph),
    }


def fingerprints(
    tuned: Sequence[Mapping[str, Any]], nodes: tuple[int, int], node_columns: tuple[int, int]
) -> pd.DataFrame:
    """Graphs as the final models saw them: `tuned` has each fold's settings by family, and the folds take turns."""
    rng, rows = np.random.default_rng(0), []
    for family in tuned[0]:
        for index in range(GRAPHS):
            sampler = FAMILIES[family](**tuned[index % len(tuned)][family])
            graph = sample_graph(sampler, rng, draw_integer(rng, nodes), node_columns)
            rows.append({"family": family} | fingerprint(graph.edges))
    return pd.DataFrame(rows)
