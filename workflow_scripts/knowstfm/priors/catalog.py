"""From a config entry to a prior."""

from collections.abc import Mapping
from functools import partial
from math import inf
from os import PathLike
from typing import Any

from knowstfm.models.task import Episode
from knowstfm.priors.causal.mixture import GraphPrior
from knowstfm.priors.draw import Draw, Prior
from knowstfm.priors.dump import DumpedPrior, dump_prior
from knowstfm.priors.mixed_scm import MixedScmPrior


def build_prior(entry: Mapping[str, Any]) -> Prior:
    """The prior that `entry["generator"]` names, with the entry's other keys as its settings."""
    settings = {key: value for key, value in entry.items() if key not in ("generator", "dump")}
    match entry.get("generator"):
        case "tabicl":
            return MixedScmPrior(**settings)
        case "graph":
            return GraphPrior.from_config(**settings)
        case "default":
            return partial(_default_prior, **settings)
        case "file":
            return DumpedPrior(**settings)
        case other:
            raise ValueError(f"Unknown prior generator {other!r}. Use 'tabicl', 'graph', 'default' or 'file'.")


def write_dump(entry: Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Store the entry's prior as its `dump` mapping (tables, batch, seed) says."""
    dump_prior(build_prior(entry), path, **entry["dump"])


def _default_prior(
    draw: Draw, max_columns: float = inf, max_classes: float = inf, mixture: str = "one_cohort"
) -> Episode:
    """Draws again until the tables are within the limits."""
    from knowstfm.priors.default import sample

    rng = draw.generator()
    while True:
        episode = sample(rng, draw.tables, mixture=mixture)
        if episode.task.support.shape[2] <= max_columns and episode.task.classes <= max_classes:
            return episode
