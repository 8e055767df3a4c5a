"""The scores that one table or figure shows, with their means and paired tests. `captions.py` puts them into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import add
from typing import NamedTuple

import pandas as pd

from knowstfm.evaluation.comparisons import Comparison, Judgement, compare
from knowstfm.papers.knowstfm.grid import ALL_COLUMNS, BASELINE_ARM, WIKIDATA, Grid
from knowstfm.papers.significance import holm, judge_test

# The paper's arms and our controls. Some tables show a fixed choice of these, and then every other arm.
STANDARD_ARMS = (
    *("zero_shot", "zero_shot_graph", "zero_shot_shuffled", "full", "lora", "knowstfm", "full_sweep", "knowstfm_sweep"),
    *("random_graph", "shuffled_map", "diagonal", "llm_graph", *(f"wikidata_{policy}" for policy in WIKIDATA)),
)


def own_arms(grid: Grid, track: str) -> list[str]:
    """The track's arms that a user has added."""
    return [arm for arm in grid.config[track]["arms"] if arm not in STANDARD_ARMS]


class Method(NamedTuple):
    """An arm of one model, or its mean over several, in which each model counts alike."""

    models: tuple[str, ...]
    arm: str
    selection: str = ALL_COLUMNS

    def members(self) -> list[Method]:
        return [self._replace(models=(model,)) for model in self.models]


@dataclass(frozen=True)
class PairedTest:
    first: Method
    second: Method
    result: Comparison
    means: tuple[float, float]  # of the two sides, on the splits that both ran
    p: float  # after Holm's correction
    verdict: Judgement


class Results:
    """Every run of these models, arms and selections of a track. All is fixed here, so no answer depends on another."""

    def __init__(
        self,
        grid: Grid,
        scores: pd.DataFrame,
        track: str,
        arms: Sequence[str],
        selections: Sequence[str] = (ALL_COLUMNS,),
        models: Sequence[str] | None = None,
        with_baselines: bool = True,
        only: str | None = None,
    ) -> None:
        self.grid, self.track, self.arms, self.selections = grid, track, list(arms), list(selections)
        self.models = list(grid.config[track]["models"] if models is None else models)
        self.metric, self.margin = grid.config["metric"], grid.config["tie_margin"]
        self.wanted = [only] if only else grid.datasets(track)
        self._baselines = grid.config["baselines"] if with_baselines else []

        groups = dict(iter(scores[scores["dataset"].isin(self.wanted)].groupby(["selection", "model", "arm"])))
        nothing = scores.iloc[:0]
        pairs = [*product(self.models, arms), *product(self._baselines, [BASELINE_ARM])]
        # Each planned method of one model -> its rows, on the data sets where it has all its splits.
        self.runs: dict[Method, pd.DataFrame] = {}
        for selection, (model, arm) in product(selections, pairs):
            method = Method((model,), arm, selection)
            if not self.unlisted(arm, selection) and (seeds := grid.seeds(track, selection, model, arm)):
                rows = groups.get((selection, model, arm), nothing)
                self.runs[method] = _whole(rows, seeds, grid.config["folds"]) if len(rows) else rows
        self.scored = {method: rows for method, rows in self.runs.items() if len(rows)}
        found = {name for rows in self.scored.values() for name in rows["dataset"].unique()}
        self.datasets = [name for name in self.wanted if name in found]
        self._splits = {
            method: rows.set_index(["dataset", "seed", "fold"])[self.metric].astype(float)
            for method, rows in self.scored.items()
        }
        self._means = {method: splits.groupby("dataset").mean() for method, splits in self._splits.items()}

    def unlisted(self, arm: str, selection: str) -> dict[str, str]:
        """Which of the two the track's lists lack, by the list's key."""
        arms = [*self.grid.config[self.track]["arms"], BASELINE_ARM]
        lists = {"arms": (arm, arms), "selections": (selection, self.grid.selections(self.track))}
        return {key: name for key, (name, listed) in lists.items() if name not in listed}

    def planned(self, method: Method) -> bool:
        return bool(method.models) and all(member in self.runs for member in method.members())

    def baselines(self, selection: str) -> list[Method]:
        return [Method((name,), BASELINE_ARM, selection) for name in self._baselines]

    def scored_models(self) -> list[str]:
        return [model for model in self.models if any(method.models == (model,) for method in self.scored)]

    def nano(self) -> tuple[str, ...]:
        """The paper's own checkpoints that a mean is taken over: those with scores, or all while none has any."""
        listed = [model for model in self.models if self.grid.is_nano(model)]
        return tuple([model for model in self.scored_models() if model in listed] or listed)

    def splits(self, method: Method) -> pd.Series:
        """A score per data set, seed and fold that all its models ran."""
        return _mean_where_all([self._splits.get(member) for member in method.members()])

    def means(self, method: Method) -> pd.Series:
        """A score per data set that all its models ran."""
        return _mean_where_all([self._means.get(member) for member in method.members()])

    def paired(self, first: Method, second: Method) -> pd.DataFrame:
        """Two columns of scores per data set, each model's taken on the splits that it ran on both sides."""
        ones, others = first.members(), second.members()
        if len(ones) != len(others):  # a baseline, which is paired with each of the models
            ones, others = ones * len(others), others * len(ones)
        if not all(member in self.scored for member in (*ones, *others)):
            return pd.DataFrame(columns=[0, 1])
        sides = [self._on_shared_splits(one, other) for one, other in zip(ones, others, strict=True)]
        return pd.DataFrame({side: _mean_where_all([pair[side] for pair in sides]) for side in (0, 1)})

    def contrasts(self, models: tuple[str, ...], selection: str) -> list[tuple[Method, Method]]:
        """The pairs that the configuration's `comparisons` ask for, among the arms shown."""

        def methods(arm: str) -> list[Method]:
            if arm == BASELINE_ARM:
                return self.baselines(selection)
            return [Method(models, arm, selection)] if arm in self.arms else []

        pairs = [(arm, other) for arm, others in self.grid.config["comparisons"].items() for other in others]
        return [pair for arm, other in pairs for pair in product(methods(arm), methods(other))]

    def tests(self, pairs: Iterable[tuple[Method, Method]]) -> list[PairedTest]:
        """One family of tests over data sets. A pair that shares fewer than two has none."""
        found = {pair: scores for pair in pairs if len(scores := self.paired(*pair)) > 1}
        results = [compare(scores[0], scores[1]) for scores in found.values()]
        corrected = holm([result.p for result in results])
        return [
            PairedTest(*pair, result, tuple(scores.mean()), p, judge_test(result.low, result.high, self.margin, p))
            for (pair, scores), result, p in zip(found.items(), results, corrected, strict=True)
        ]

    def _on_shared_splits(self, one: Method, other: Method) -> list[pd.Series]:
        if self._splits[one].index.equals(self._splits[other].index):
            return [self._means[one], self._means[other]]
        return [side.groupby("dataset").mean() for side in self._splits[one].align(self._splits[other], "inner")]


def _whole(rows: pd.DataFrame, seeds: Sequence[int], folds: int) -> pd.DataFrame:
    rows = rows[rows["seed"].isin(seeds)]
    return rows[rows.groupby("dataset")["fold"].transform("size") == len(seeds) * folds]


def _mean_where_all(parts: Sequence[pd.Series | None]) -> pd.Series:
    found = [part for part in parts if part is not None]
    if not found or len(found) < len(parts):
        return pd.Series(dtype=float)
    return (reduce(add, found) / len(found)).dropna()
