"""Which runs the study makes. The Snakefile imports this, so it stays free of torch and data libraries."""

import math
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any

import yaml

from knowstfm.io.storage import checksum, read_record
from knowstfm.pipeline.config import ConfigError, data_folder, require_known
from knowstfm.pipeline.location import DOWNLOADS, WORKFLOW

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


def task_files(config: Mapping[str, Any]) -> dict[str, Path]:
    """Each task's file in `data_dir`, or else where it is downloaded to. By default, TabArena's and `data_dir`'s."""
    names, data_dir = config["graph_priors"]["tasks"], data_folder(config)
    own = {path.stem: path for path in sorted(data_dir.glob("tabarena/*.parquet"))} if data_dir else {}
    known = {name: Path(DOWNLOADS, "tabarena", f"{name}.parquet") for name in tabarena_tasks()} | own
    require_known("graph_priors.tasks", names or [], known)
    return {name: known[name] for name in names or known}


def task_checksums(files: Mapping[str, Path]) -> dict[str, str | None]:
    """What the splits depend on: a task that arrives or changes makes them again, and one that only moves does not."""
    return {name: checksum(path) if path.exists() else None for name, path in sorted(files.items())}


def left_out_tasks(record: str | PathLike[str]) -> dict[str, str]:
    """Task -> why the splits lack it."""
    return read_record(record)["tasks"] if Path(record).exists() else {}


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


def trial_recipe(study: Mapping[str, Any]) -> dict[str, Any]:
    return study["recipe"] | {"steps": study["search"]["steps"]}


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
