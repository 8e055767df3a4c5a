"""Which runs the study makes. The Snakefile imports this, so it stays free of torch and data libraries."""

import math
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

import yaml

from knowstfm.pipeline.config import ConfigError, require_known
from knowstfm.pipeline.location import WORKFLOW

UNTRAINED = "untrained"
TITLES = {
    "erdos_renyi": "Erdős–Rényi",
    "ba_hierarchical": "Barabási–Albert, hierarchical",
    "ba_random": "Barabási–Albert, random order",
    "stochastic_block": "Stochastic block model",
    "feedback": "Feedback loops",
    "uniform_mixture": "Uniform mixture",
    "er_heavy_mixture": "ER-heavy mixture",
    "curriculum": "Curriculum",
    UNTRAINED: "Untrained network",
}


def title(prior: str) -> str:
    return TITLES.get(prior, prior)


def tabarena_tasks() -> dict[str, int]:
    """Each task's OpenML data id."""
    return yaml.safe_load((WORKFLOW / "resources" / "tabarena.yaml").read_bytes())


def task_files(names: list[str] | None, data_dir: Path | None, downloads: str) -> list[Path]:
    """With no names: every table in `data_dir`'s tabarena folder, or else all of TabArena's."""
    if data_dir is None:
        require_known("graph_priors.tasks", names or [], tabarena_tasks())
        return [Path(downloads, "tabarena", f"{name}.parquet") for name in names or tabarena_tasks()]
    folder = data_dir / "tabarena"
    # An empty folder is an error only for who asks for the study: Snakemake then names the files that it lacks.
    names = names or sorted(path.stem for path in folder.glob("*.parquet")) or list(tabarena_tasks())
    return [folder / f"{name}.parquet" for name in names]


def check_study(study: Mapping[str, Any], priors: Mapping[str, Any]) -> None:
    require_known("graph_priors.priors", study["priors"], priors)
    for name in study["priors"]:
        if priors[name]["generator"] != "graph" or name == UNTRAINED:
            raise ConfigError(
                f"graph_priors.priors names {name!r}. The study takes priors with `generator: graph`, "
                f"under any name but {UNTRAINED!r}, which it adds itself."
            )


def families_of(*entries: Mapping[str, Any]) -> list[str]:
    """The families that these priors ever draw from."""
    mixtures = [entry.get(key, {}) for entry in entries for key in ("weights", "final_weights")]
    return list(dict.fromkeys(family for weights in mixtures for family, weight in weights.items() if weight > 0))


def trial_prior(study: Mapping[str, Any], family: str, trial: int) -> dict[str, Any]:
    settings = trial_settings(family, trial, study["search"]["seed"])
    return {"generator": "graph", "weights": {family: 1}, "families": {family: settings}, "shape": study["shape"]}


def final_prior(study: Mapping[str, Any], priors: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The entry's weights on the study's table shape. The families' settings come from the search."""
    return priors[study["priors"][0] if name == UNTRAINED else name] | {"shape": study["shape"]}


def final_recipe(study: Mapping[str, Any], prior: str, repeat: int, fold: int) -> dict[str, Any]:
    """Every fold of every repeat has a seed of its own, shared by all priors. In repeat 0 it is the fold's number."""
    recipe = study["recipe"] | {"seed": repeat * study["protocol"]["folds"] + fold}
    return recipe | {"steps": 0} if prior == UNTRAINED else recipe


def trial_settings(family: str, trial: int, seed: int) -> dict[str, Any]:
    """One random configuration. It does not depend on how many trials there are, so a search can be extended."""
    random = Random(f"{seed}/{family}/{trial}")

    def integers(low: int, high: int) -> list[int]:
        return sorted(random.randint(low, high) for _ in range(2))

    def probabilities(low: float, high: float) -> list[float]:
        return sorted(round(math.exp(random.uniform(math.log(low), math.log(high))), 3) for _ in range(2))

    density: dict[str, dict[str, Any]] = {
        "erdos_renyi": {"edge_probability": probabilities(0.03, 0.6)},
        "ba_hierarchical": {"links": integers(1, 5)},
        "ba_random": {"links": integers(2, 5)},
        "stochastic_block": {
            "blocks": integers(2, 6),
            "inside_probability": probabilities(0.4, 0.95),
            "between_probability": probabilities(0.01, 0.1),
        },
        "feedback": {"edge_probability": probabilities(0.03, 0.6), "loops": integers(1, 6)},
    }
    return density[family] | {"max_hidden": round(random.uniform(0, 0.5), 3), "max_classes": random.randint(2, 10)}
