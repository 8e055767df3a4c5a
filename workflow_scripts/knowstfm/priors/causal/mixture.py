"""The graph prior: pick a family, draw one graph and one SCM, and emit a batch of tables that differ only in noise."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch

from knowstfm.models.task import Episode
from knowstfm.priors.causal.samplers import FAMILIES, CausalGraph, Sampler, draw_integer, sample_graph
from knowstfm.priors.causal.scm import sample_scm
from knowstfm.priors.draw import Draw, split_episode


@dataclass(frozen=True)
class TableShape:
    """What the study holds fixed across families."""

    nodes: tuple[int, int] = (5, 35)
    node_columns: tuple[int, int] = (1, 3)
    support_rows: tuple[int, int] = (800, 800)
    query_rows: int = 200
    root_noise: tuple[float, float] = (0.2, 1.0)
    node_noise: tuple[float, float] = (0.1, 0.3)


@dataclass(frozen=True)
class GraphPrior:
    """One family, a mixture, or a curriculum whose shares move linearly from `first_shares` to `last_shares`."""

    samplers: tuple[Sampler, ...]
    first_shares: np.ndarray
    last_shares: np.ndarray
    shape: TableShape

    @classmethod
    def from_config(
        cls,
        weights: Mapping[str, float],
        final_weights: Mapping[str, float] | None = None,
        families: Mapping[str, Mapping[str, Any]] | None = None,
        shape: Mapping[str, Any] | None = None,
    ) -> GraphPrior:
        """`weights` and `final_weights` go by family name; `families` overrides a family's own settings."""
        final_weights, families = final_weights or weights, families or {}
        if unknown := sorted({*weights, *final_weights, *families} - set(FAMILIES)):
            raise ValueError(f"Unknown graph families {unknown}. Choose from {list(FAMILIES)}.")
        samplers = tuple(_configured(family, families.get(name, {})) for name, family in FAMILIES.items())
        return cls(samplers, _shares(weights), _shares(final_weights), _configured(TableShape, shape or {}))

    def graph(self, rng: np.random.Generator, progress: float) -> tuple[Sampler, CausalGraph]:
        shares = (1 - progress) * self.first_shares + progress * self.last_shares
        sampler = self.samplers[rng.choice(len(shares), p=shares)]
        return sampler, sample_graph(sampler, rng, draw_integer(rng, self.shape.nodes), self.shape.node_columns)

    def __call__(self, draw: Draw) -> Episode:
        rng, shape = draw.generator(), self.shape
        sampler, graph = self.graph(rng, draw.progress)
        support, classes = draw_integer(rng, shape.support_rows), draw_integer(rng, (2, sampler.max_classes))
        rows = support + shape.query_rows
        values = sample_scm(graph, rng, shape.root_noise, shape.node_noise).simulate(rng, draw.tables * rows)
        values = values.reshape(-1, draw.tables, rows)

        on_target = graph.owner == graph.target
        outcome = values[np.flatnonzero(graph.visible & on_target)[0]]  # (B, R)
        labels = outcome.argsort().argsort() * classes // rows  # cut at equally spaced quantiles
        features = values[rng.permutation(np.flatnonzero(graph.visible & ~on_target))].transpose(1, 2, 0)
        return split_episode(torch.from_numpy(features.copy()), torch.from_numpy(labels), support, classes)


def _shares(weights: Mapping[str, float]) -> np.ndarray:
    shares = np.array([weights.get(name, 0) for name in FAMILIES], dtype=float)
    if not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ValueError(f"Mixture weights must be zero or positive, and not all zero; got {dict(weights)}.")
    return shares / shares.sum()


def _configured(kind: type, settings: Mapping[str, Any]) -> Any:
    known = [field.name for field in fields(kind)]
    for name, value in settings.items():
        if name not in known:
            raise ValueError(f"{kind.__name__} has no setting {name!r}. It has {', '.join(known)}.")
        if isinstance(value, list | tuple) and not name.endswith("noise") and value[0] > value[1]:
            raise ValueError(f"{name} is a range, so its lower end comes first; got {value}.")
    return kind(**settings)
