"""Fitting a model in one arm: its graph or control, and its sweep."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knowstfm.estimator import KnowsTFMClassifier
from knowstfm.graphs.controls import density, diagonal_graph, random_graph
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.records import read_record
from knowstfm.models.checkpoint import read_header


@dataclass(frozen=True)
class Arm:
    model: Any  # whatever the estimator takes
    settings: Mapping[str, Any]  # of the estimator
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    graph: GraphIndex | None = None
    control: str | None = None
    control_seed: int = 0
    density: float | None = None  # of the random control, where the graph that it matches is not at hand

    def fit(self, rows: pd.DataFrame, labels: NDArray, seed: int) -> tuple[KnowsTFMClassifier, dict[str, Any]]:
        """The sweep's point with the lowest validation loss. One seed gives every point the same validation rows."""
        graph = self.graph_over(rows.columns.tolist())
        fitted = (
            KnowsTFMClassifier(self.model, graph, selection=None, random_state=seed, **point).fit(rows, labels)
            for point in self.points()
        )
        best = min(fitted, key=_validation_loss)
        details = {
            "chosen": json.dumps({key: getattr(best, key) for key in self.sweep}),
            "steps": best.n_steps_,
            "best_step": best.tuning_.best_step if best.tuning_ else 0,
            "graph_density": np.nan if graph is None else density(graph.project(rows.columns)),
            "parameters": sum(weights.numel() for weights in best.model_.parameters()),
        }
        return best, details

    def points(self) -> list[dict[str, Any]]:
        points = []
        for values in product(*self.sweep.values()):
            point = {**self.settings, **dict(zip(self.sweep, values, strict=True))}
            if "rank" in self.sweep:
                point["alpha"] *= point["rank"] / self.settings["rank"]
            points.append(point)
        return points

    def graph_over(self, columns: list[str]) -> GraphIndex | None:
        if self.control in ("random", "diagonal"):
            links = diagonal_graph(len(columns))
            if self.control == "random":
                share = self.density if self.graph is None else density(self.graph.project(columns))
                if share is None:
                    raise ValueError("A random control needs a graph or a density to match.")
                links = random_graph(len(columns), share, self.control_seed)
            pairs = zip(*links.nonzero(), strict=True)
            return GraphIndex.from_links(columns, ((columns[a], columns[b]) for a, b in pairs))
        if self.control == "shuffled" and self.graph is not None:
            return self.graph.shuffled(self.control_seed, columns)
        return self.graph


def load_arm(inputs: Mapping[str, str], entry: Mapping[str, Any]) -> tuple[Arm, dict[str, Any]]:
    """The arm from a job's files and settings, and the settings to record beside its scores."""
    record = {**entry["settings"], **{key: entry[key] for key in ("sweep", "control", "control_seed") if key in entry}}
    model = inputs.get("weights", "default")
    if model.endswith(".safetensors"):
        record["pretraining_steps"] = read_header(model)["metadata"].get("recipe", {}).get("steps")
    if "llm" in inputs:
        record["origin"] = f"written by {read_record(Path(inputs['llm'])).get('model', 'unknown')}"
    if "density" in entry:
        record["origin"] = "matched to the density in the paper's Table 31, as there was no QID file"
    return Arm(model, graph=GraphIndex.load(inputs["graph"]) if "graph" in inputs else None, **entry), record


def _validation_loss(fitted: KnowsTFMClassifier) -> float:
    return float(np.nan_to_num(fitted.tuning_.loss_after, nan=np.inf)) if fitted.tuning_ else np.inf
