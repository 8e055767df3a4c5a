"""Fitting a model in one arm: its graph or control, and its sweep."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from knowstfm.estimator import KnowsTFMClassifier, fit_together
from knowstfm.estimator.inputs import resolve_model
from knowstfm.graphs.controls import density, diagonal_graph, random_graph
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.records import read_link_file
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import read_header
from knowstfm.models.device import choose_device
from knowstfm.papers.knowstfm.scoring import TrainingSet

SPLITS_ON_A_GPU = 9  # those of one job in the paper
WIDTH = 27  # fits that may share their passes; each holds a copy of the model


@dataclass(frozen=True)
class Arm:
    model: Backbone
    settings: Mapping[str, Any]  # of the estimator
    sweep: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    graph: GraphIndex | None = None
    control: str | None = None
    control_seed: int = 0
    density: float | None = None  # of the random control, where the graph that it matches is not at hand

    def fit(self, trainings: Sequence[TrainingSet]) -> list[tuple[KnowsTFMClassifier, dict[str, Any]]]:
        """For each, the sweep's point with the lowest validation loss. Its points share their validation rows."""
        best: dict[int, KnowsTFMClassifier] = {}
        graphs = [self.graph_over(training.rows.columns.tolist()) for training in trainings]
        build = partial(KnowsTFMClassifier, self.model, selection=None, allow_shift=True)
        waiting = list(product(range(len(trainings)), self.points()))
        for start in range(0, len(waiting), WIDTH):
            batch = [
                (i, build(graphs[i], random_state=trainings[i].seed, **point))
                for i, point in waiting[start : start + WIDTH]
            ]
            rows, labels, _ = zip(*(trainings[i] for i, _ in batch), strict=True)
            fit_together([estimator for _, estimator in batch], rows, labels)
            for i, estimator in batch:
                best[i] = min(best.get(i, estimator), estimator, key=_validation_loss)
        return [(estimator, self._details(estimator)) for estimator in best.values()]

    def splits_at_once(self) -> int:
        """A CPU gains nothing from several, and a sweep has enough runs in one. Fewer lose less to a kill."""
        return 1 if self.sweep or choose_device(self.settings.get("device", "auto")).type == "cpu" else SPLITS_ON_A_GPU

    def points(self) -> list[dict[str, Any]]:
        """The sweep's settings. Schedules are cut to the slots that the model has, and so may fall together."""
        points: dict[str, dict[str, Any]] = {}
        for values in product(*self.sweep.values()):
            point = {**self.settings, **dict(zip(self.sweep, values, strict=True))}
            if "rank" in self.sweep:
                point["alpha"] *= point["rank"] / self.settings["rank"]
            if "schedule" in self.sweep:
                point["schedule"] = point["schedule"][: max(len(self.model.graph_slots()), 1)]
            points.setdefault(json.dumps(point), point)
        return list(points.values())

    def _details(self, fitted: KnowsTFMClassifier) -> dict[str, Any]:
        return {
            "chosen": json.dumps({key: getattr(fitted, key) for key in self.sweep}),
            "steps": fitted.n_steps_,
            "best_step": fitted.tuning_.best_step if fitted.tuning_ else 0,
            "graph_density": np.nan if fitted.feature_graph_ is None else density(fitted.feature_graph_),
            "parameters": sum(weights.numel() for weights in self.model.parameters()),
        }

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


def load_arm(
    inputs: Mapping[str, str], entry: Mapping[str, Any], machine: Mapping[str, Any]
) -> tuple[Arm, dict[str, Any]]:
    """The arm from a job's files, settings and `machine_settings`, and the settings to record beside its scores."""
    entry = {**entry, "settings": {**entry["settings"], **machine}}
    record = {**entry["settings"], **{key: entry[key] for key in ("sweep", "control", "control_seed") if key in entry}}
    model = inputs.get("weights", "default")
    if "weights" in inputs:
        record["pretraining_steps"] = read_header(model)["metadata"].get("recipe", {}).get("steps")
    if "llm" in inputs:
        record["origin"] = f"written by {read_link_file(Path(inputs['llm'])).get('model', 'unknown')}"
    if "density" in entry:
        record["origin"] = "matched to the density in the paper's Table 31, as there was no QID file"
    graph = GraphIndex.load(inputs["graph"]) if "graph" in inputs else None
    return Arm(resolve_model(model, classes=2), graph=graph, **entry), record


def _validation_loss(fitted: KnowsTFMClassifier) -> float:
    return float(np.nan_to_num(fitted.tuning_.loss_after, nan=np.inf)) if fitted.tuning_ else np.inf
