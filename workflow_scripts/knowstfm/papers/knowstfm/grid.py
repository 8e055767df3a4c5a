"""The grid of runs that a configuration describes. The Snakefile imports this, so it stays free of torch and pandas."""

import hashlib
import re
from collections.abc import Mapping
from functools import cached_property
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple

from knowstfm.evaluation.baselines import BASELINES
from knowstfm.models.catalog import BACKBONES
from knowstfm.papers.knowstfm.resources import dataset_names
from knowstfm.pipeline.config import ConfigError, require_known

TRACKS = ("panels", "general", "networks")
BASELINE_ARM = "baseline"
ALL_COLUMNS = "all"
WIKIDATA = ("direct", "one_hop", "ancestor", "union")
_SOURCES = {"panels": ("primekg", "simulated"), "general": ("llm", *WIKIDATA), "networks": ("dag", "llm", *WIKIDATA)}
_UNUSED = {  # settings that an adaptation never reads, and so must not rerun for
    "none": ("max_steps", "patience", "learning_rate", "rank", "alpha", "schedule"),
    "full": ("rank", "alpha", "schedule"),
    "lora": ("schedule",),
    "knowstfm": (),
}


class Cell(NamedTuple):
    """One job: it loops over its seeds and folds."""

    dataset: str
    selection: str
    model: str
    arm: str


class Part(NamedTuple):
    """Cells that are collected together, because the same tables read them."""

    track: str
    selection: str = ALL_COLUMNS
    sweep: str | None = None  # an arm with a sweep, which is a part by itself
    dataset: str | None = None  # for a table that shows only this one

    def __str__(self) -> str:
        return "-".join(filter(None, [self.track, self.sweep or self.selection, self.dataset]))


def is_graph_file(source: str) -> bool:
    """A graph's name has no dot or slash, so that a misspelt one is not taken for a file."""
    return bool({".", "/"} & set(source))


def graph_file_name(source: str) -> str:
    """A name for the index of a graph file. Files of one name in two folders get different ones."""
    stem = re.sub(r"[^A-Za-z0-9]+", "_", PurePath(source).name).strip("_")
    return f"{stem or 'graph'}-{hashlib.sha256(PurePath(source).as_posix().encode()).hexdigest()[:8]}"


class Grid:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self._check_models()
        self._check_comparisons()
        for track in TRACKS:
            self._check_track(track)

    @cached_property
    def tracks(self) -> dict[str, str]:
        """Data set -> its track."""
        return {dataset: track for track in TRACKS for dataset in self.datasets(track)}

    def datasets(self, track: str) -> list[str]:
        chosen = self.config[track]["datasets"]
        return dataset_names(track) if chosen == "all" else chosen

    def selections(self, track: str) -> list[str]:
        return self.config[track].get("selections", [ALL_COLUMNS])

    def parts(self, track: str) -> list[Part]:
        sweeps = [Part(track, sweep=arm) for arm in self.config[track]["arms"] if "sweep" in self.config["arms"][arm]]
        return [*(Part(track, selection) for selection in self.selections(track)), *sweeps]

    def cells(self, part: Part) -> list[Cell]:
        track = self.config[part.track]
        arms = [part.sweep] if part.sweep else [arm for arm in track["arms"] if "sweep" not in self.config["arms"][arm]]
        pairs = [(model, arm) for model in track["models"] for arm in arms]
        pairs += [] if part.sweep else [(baseline, BASELINE_ARM) for baseline in self.config["baselines"]]
        selections = self.selections(part.track) if part.sweep else [part.selection]
        runs = [(selection, *pair) for selection in selections for pair in pairs]
        runs = [run for run in runs if self.seeds(part.track, *run)]
        datasets = [name for name in self.datasets(part.track) if part.dataset in (None, name)]
        return [Cell(dataset, *run) for dataset in datasets for run in runs]

    def seeds(self, track: str, selection: str, model: str, arm: str) -> list[int]:
        """The seeds that such cells run with. The last exception that matches decides; none means no run."""
        seeds = self.config["seeds"]
        for exception in self._exceptions(track, selections=selection, models=model, arms=arm):
            seeds = exception.get("seeds", seeds)
        return seeds if self.applies(model, arm) else []

    def applies(self, model: str, arm: str) -> bool:
        """The paper's backbones see a graph only through slots that tuning sets."""
        if model in BASELINES or arm == BASELINE_ARM:
            return model in BASELINES and arm == BASELINE_ARM
        entry = self.config["arms"][arm]
        has_graph = "graph" in entry or "control" in entry
        return (
            not has_graph or entry["adaptation"] == "knowstfm" or self.config["models"][model].get("reads_graph", False)
        )

    def source(self, track: str, arm: str) -> str | None:
        """The graph that an arm reads, or controls for."""
        source = self.config["arms"].get(arm, {}).get("graph")
        return self.config[track]["graph"] if source == "track" else source

    def graph_files(self) -> list[str]:
        """The user's own graphs that arms in use read."""
        sources = {self.source(track, arm) for track in TRACKS for arm in self.config[track]["arms"]}
        return sorted(source for source in sources if source and is_graph_file(source))

    def settings(self, track: str, model: str, arm: str) -> dict[str, Any]:
        """The estimator's settings for an arm: `tuning`, then the track's, model's, exceptions' and arm's own."""
        entry = self.config["arms"][arm]
        merged = self.config["tuning"] | self.config[track].get("tuning", {})
        merged |= self.config["models"][model].get("tuning", {})
        for exception in self._exceptions(track, models=model, arms=arm):
            merged |= exception.get("tuning", {})
        merged |= entry
        left_out = ("label", "graph", "control", "sweep", *_UNUSED[entry["adaptation"]])
        return {key: value for key, value in merged.items() if key not in left_out}

    def label(self, name: str) -> str:
        """How tables show a model, baseline or arm."""
        entry = self.config["models"].get(name) or self.config["arms"].get(name, {})
        return entry.get("label", BASELINES.get(name, name))

    def is_nano(self, model: str) -> bool:
        return self.config["models"].get(model, {}).get("backbone", "").startswith("nano")

    def attention_cell(self, dataset: str) -> Cell:
        """What Figure 6 tunes."""
        return Cell(dataset, self.selections("panels")[0], self.config["attention"]["model"], "knowstfm")

    def models(self) -> list[str]:
        """The models in use."""
        lists = [self.config[track]["models"] for track in TRACKS if self.datasets(track)]
        if (attention := self.config["attention"])["dataset"] in self.tracks:
            lists.append([attention["model"]])
        return list(dict.fromkeys(chain.from_iterable(lists)))

    def _exceptions(self, track: str, **names: str) -> list[dict[str, Any]]:
        exceptions = self.config[track].get("exceptions", [])
        return [each for each in exceptions if all(name in each.get(key, [name]) for key, name in names.items())]

    def _check_models(self) -> None:
        require_known("attention.model", [self.config["attention"]["model"]], self.config["models"])
        for name, entry in self.config["models"].items():
            if name in BASELINES or ("prior" in entry) == ("weights" in entry):
                raise ConfigError(f"models.{name} needs a name of its own, and either `prior` or `weights`.")
            if "backbone" in entry:
                require_known(f"models.{name}.backbone", [entry["backbone"]], BACKBONES)
            if "prior" in entry:
                require_known(f"models.{name}.prior", [entry["prior"]], self.config["priors"])
                require_known(f"models.{name}.recipe", [entry["recipe"]], self.config["recipes"])
            if "start" in entry:
                pretrained = {other: each for other, each in self.config["models"].items() if "prior" in each}
                require_known(f"models.{name}.start", [entry["start"]], pretrained)

    def _check_comparisons(self) -> None:
        require_known("comparisons", self.config["comparisons"], self.config["arms"])
        for arm, others in self.config["comparisons"].items():
            require_known(f"comparisons.{arm}", others, [*self.config["arms"], BASELINE_ARM])
            if arm in others:
                raise ConfigError(f"comparisons.{arm} names {arm!r} itself. List the arms to test it against.")

    def _check_track(self, track: str) -> None:
        entry = self.config[track]
        exceptions = entry.get("exceptions", [])
        for key, built_in in {"selections": [ALL_COLUMNS], "models": BASELINES, "arms": [BASELINE_ARM]}.items():
            known = [*self.config[key], *built_in]
            require_known(f"{track}.{key}", entry.get(key, []), known if key == "selections" else self.config[key])
            require_known(f"{track}.exceptions", [name for each in exceptions for name in each.get(key, [])], known)
        if extra := {seed for each in exceptions for seed in each.get("seeds", [])} - set(self.config["seeds"]):
            raise ConfigError(f"{track}.exceptions names the seeds {sorted(extra)}. Add them to `seeds` too.")
        if track != "panels":  # a panel needs no sheet
            require_known(f"{track}.datasets", self.datasets(track), dataset_names(track))
        for dataset in self.datasets(track):
            if self.tracks[dataset] != track:
                raise ConfigError(f"{dataset!r} is in both {track} and {self.tracks[dataset]}. Rename one.")
        for name in entry["arms"]:
            arm, source = self.config["arms"][name], self.source(track, name)
            if source is not None:
                names = [] if is_graph_file(source) else [source]
                require_known(f"arms.{name}.graph, in the track {track},", names, _SOURCES[track])
            elif arm.get("control") != "diagonal" and (arm["adaptation"] == "knowstfm" or "control" in arm):
                raise ConfigError(f"arms.{name} needs a `graph`, such as `graph: track`.")
            if unused := set(arm.get("sweep", {})) & set(_UNUSED[arm["adaptation"]]):
                raise ConfigError(f"arms.{name} sweeps {min(unused)}, which {arm['adaptation']!r} does not use.")
