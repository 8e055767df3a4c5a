"""The scores that one table or figure shows, and the words that say what is behind them and what is missing."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from knowstfm.experiment.grid import ALL_COLUMNS, BASELINE_ARM, Grid
from knowstfm.experiment.supplies import advice
from knowstfm.report.statistics import LEVEL, Comparison, compare, holm
from knowstfm.report.table import NOT_APPLICABLE, NOT_RUN, Cell, Number

PAPER_TUNING_STEPS = 500
PAPER_PRETRAINING_STEPS = 3000
METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "prior_free_accuracy": "balanced accuracy with the class prior divided out",
    "roc_auc": "ROC AUC",
}


class Method(NamedTuple):
    """An arm of one model, or its mean over several."""

    models: tuple[str, ...]
    arm: str
    selection: str = ALL_COLUMNS


class Sheet:
    """Remembers what it was asked for, so that `protocol` and `gaps` describe just that."""

    def __init__(self, grid: Grid, scores: pd.DataFrame, track: str, target: str, only: str | None = None) -> None:
        self.grid, self.track, self.target = grid, track, target
        self.settings = grid.config[track]
        self.metric = grid.config["metric"]
        self.wanted = [only] if only else grid.datasets(track)
        scores = scores[scores["dataset"].isin(self.wanted)]
        self.datasets = [name for name in self.wanted if name in set(scores["dataset"])]
        self._groups = dict(iter(scores.groupby(["selection", "model", "arm"])))
        self._empty = scores.iloc[:0]
        self._asked: dict[tuple[str, str, str], pd.DataFrame] = {}
        self._splits: dict[Method, pd.Series] = {}
        self._left_out: set[str] = set()

    def baselines(self, selection: str = ALL_COLUMNS) -> list[Method]:
        return [Method((name,), BASELINE_ARM, selection) for name in self.grid.config["baselines"]]

    def planned(self, method: Method) -> bool:
        seeds = [self._seeds(method, model) for model in method.models] if not self._unlisted(method) else []
        return bool(seeds) and all(seeds)

    def runs(self, method: Method) -> pd.DataFrame:
        """Its rows, on the data sets where each of its models has all its splits."""
        self._left_out.update(self._unlisted(method))
        if not self.planned(method):
            return self._empty
        for model in method.models:
            key, seeds = (method.selection, model, method.arm), self._seeds(method, model)
            if key not in self._asked:
                rows = self._groups.get(key, self._empty)
                rows = rows[rows["seed"].isin(seeds)]
                whole = rows.groupby("dataset")["fold"].transform("size") == len(seeds) * self.grid.config["folds"]
                self._asked[key] = rows[whole]
        parts = [self._asked[method.selection, model, method.arm] for model in method.models]
        shared = set.intersection(*(set(part["dataset"]) for part in parts))
        return pd.concat([part[part["dataset"].isin(shared)] for part in parts]) if shared else self._empty

    def splits(self, method: Method) -> pd.Series:
        """A score per data set, seed and fold."""
        if method not in self._splits:
            self._splits[method] = (
                self.runs(method).groupby(["dataset", "seed", "fold"])[self.metric].mean().astype(float)
            )
        return self._splits[method]

    def means(self, method: Method) -> pd.Series:
        """A score per data set."""
        return self.splits(method).groupby("dataset").mean()

    def cell(self, method: Method) -> Cell:
        means = self.means(method)
        if means.empty:
            return NOT_RUN if self.planned(method) or self._unlisted(method) else NOT_APPLICABLE
        spread = (means if len(self.datasets) > 1 else self.splits(method)).std()
        return Number(means.mean(), spread, self.coverage(len(means)))

    def coverage(self, count: int) -> str:
        return f"({count}/{len(self.datasets)})" if count < len(self.datasets) else ""

    def compare(self, first: Method, second: Method) -> Comparison | None:
        """Paired over data sets, on the splits that both ran."""
        pairs = pd.concat([self.splits(first), self.splits(second)], axis=1, join="inner").groupby("dataset").mean()
        return compare(pairs.iloc[:, 0], pairs.iloc[:, 1]) if len(pairs) else None

    def name(self, method: Method) -> str:
        models = method.models
        return self.grid.label(models[0]) if len(models) == 1 else f"Mean of {len(models)} nano checkpoints"

    def tests(self, pairs: Iterable[tuple[Method, Method]]) -> list[str]:
        """A line for each paired test, as one family. An interval that excludes 0 is never called a tie."""
        found = [(*pair, result) for pair in pairs if (result := self.compare(*pair)) and result.count > 1]
        if not found:
            return []
        smallest_p = len(found) * 2 / 2 ** len(self.datasets)
        lines = [
            f"Paired over data sets, with 95% intervals and Wilcoxon's test, Holm-corrected over these {len(found)}."
            + " With so few data sets, none of them could be significant." * (smallest_p >= LEVEL)
        ]
        for (first, second, result), p in zip(found, holm([result.p for *_, result in found]), strict=True):
            other = self.name(second) if second.arm == BASELINE_ARM else self.grid.label(second.arm)
            verdict = "a tie" if result.low <= 0 <= result.high else "undecided"
            if p < LEVEL:
                verdict = "better" if result.wins > result.losses else "worse"
            lines.append(
                f"{self.name(first)}: {self.grid.label(first.arm)} − {other} = {result.mean:+.3f} "
                f"[{result.low:+.3f}, {result.high:+.3f}], {result.wins} won and {result.losses} lost of "
                f"{result.count}, p = {p:.2g}: {verdict}."
            )
        return lines

    def protocol(self) -> str:
        """What the rows that were asked for ran with, read from the rows themselves."""
        shown = {key: rows for key, rows in self._asked.items() if len(rows)}
        if not shown:
            return ""
        seeds, tuning, pretraining = defaultdict(list), defaultdict(list), defaultdict(list)
        for (_, model, _), rows in shown.items():
            seeds[rows["seed"].nunique()].append(model)
            for settings in map(json.loads, rows["settings"].unique()):
                tuning[settings.get("max_steps")].append(model)
                if self.grid.is_nano(model):
                    pretraining[settings.get("pretraining_steps")].append(model)
        pretraining.pop(None, None)
        tuning.pop(None, None)
        words = [f"Seeds: {self._by_model(seeds)}, of {self.grid.config['folds']} folds each."]
        if set(tuning) - {PAPER_TUNING_STEPS}:
            words.append(f"Tuning steps: at most {self._by_model(tuning)}, where the paper has {PAPER_TUNING_STEPS}.")
        if set(pretraining) - {PAPER_PRETRAINING_STEPS}:
            steps = self._by_model(pretraining)
            words.append(f"Nano pretraining steps: {steps}, where the paper has {PAPER_PRETRAINING_STEPS:,}.")
        return " ".join(words)

    def subject(self) -> str:
        """The metric and the data, to open a caption with."""
        count, label = len(self.datasets), self.settings["label"]
        covered = count if count == len(self.wanted) else f"{count} of {len(self.wanted)}"
        data = f"{self.wanted[0]} ({label})" if len(self.wanted) == 1 else f"{covered} {label}"
        return f"Mean {METRICS[self.metric]} ± sd over {'data sets' if count > 1 else 'splits'}, on {data}"

    def gaps(self) -> list[str]:
        """Which planned runs are missing, and how to fill them."""
        notes, absent = [], [name for name in self.wanted if name not in self.datasets]
        if absent:
            notes.append(f"Not run, and so in no mean: {', '.join(absent)}.")
        missing = defaultdict(list)
        for (selection, model, arm), rows in self._asked.items():
            if lacking := tuple(name for name in self.datasets if name not in set(rows["dataset"])):
                missing[selection, model, lacking].append(arm)
        for (selection, model, lacking), arms in missing.items():
            what = ", ".join(self.grid.label(arm) for arm in arms if arm != BASELINE_ARM)
            where = f" on {', '.join(lacking)}, which cells marked (k/n) leave out" * (
                len(lacking) < len(self.datasets)
            )
            when = f", selection {selection}" * (selection != ALL_COLUMNS)
            notes.append(f"Not run: {self.grid.label(model)}{what and f' ({what})'}{when}{where}.")
        if self._left_out:
            notes.append(f"Not run, until the configuration has {', '.join(sorted(self._left_out))}.")
        if not notes:
            return []
        models = [model for _, model, _ in missing]
        sources = [self.grid.source(self.track, arm) for arms in missing.values() for arm in arms]
        return [*notes, advice(self.grid, self.target, absent, models, sources)]

    def origins(self) -> list[str]:
        """Who wrote the graphs that came from a language model, and where a control's density was borrowed."""
        rows = [(arm, rows) for (_, _, arm), rows in self._asked.items()]
        found = {(arm, json.loads(text).get("origin")) for arm, runs in rows if len(runs) for text in runs["settings"]}
        return sorted(f"{self.grid.label(arm)}: {origin}." for arm, origin in found if origin)

    def _unlisted(self, method: Method) -> list[str]:
        """What the track's lists would need, to plan it."""
        lists = {"arms": [*self.settings["arms"], BASELINE_ARM], "selections": self.grid.selections(self.track)}
        names = {"arms": method.arm, "selections": method.selection}
        return [f"`{name}` in `{self.track}.{key}`" for key, name in names.items() if name not in lists[key]]

    def _seeds(self, method: Method, model: str) -> list[int]:
        return self.grid.seeds(self.track, method.selection, model, method.arm)

    def _by_model(self, models: dict[int, list[str]]) -> str:
        """A count that all share, or each count with the models that have it."""
        if len(models) == 1:
            return f"{next(iter(models)):,}"
        names = {count: "; ".join(map(self.grid.label, dict.fromkeys(models[count]))) for count in sorted(models)}
        return " or ".join(f"{count:,} ({who})" for count, who in names.items())


def best_in_bold(cells: Sequence[Cell]) -> list[Cell]:
    """Bold for the highest figure as printed, among those that cover every data set."""
    shown = {cell: round(cell.value, 3) for cell in cells if isinstance(cell, Number) and "/" not in cell.mark}
    best = [cell for cell, value in shown.items() if len(cells) > 1 and value == max(shown.values())]
    return [replace(cell, bold=True) if isinstance(cell, Number) and cell in best else cell for cell in cells]
