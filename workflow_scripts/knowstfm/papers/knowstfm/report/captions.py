"""The words under a table or figure of scores: what its cells ran with, what is missing, and what the tests say."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.models.catalog import BACKBONES
from knowstfm.papers.knowstfm.availability import advice
from knowstfm.papers.knowstfm.grid import ALL_COLUMNS, BASELINE_ARM
from knowstfm.papers.knowstfm.report.results import Method, PairedTest, Results
from knowstfm.papers.knowstfm.resources import published
from knowstfm.papers.significance import smallest_p, verdict_rule

PAPER_TUNING_STEPS = 500
PAPER_PRETRAINING_STEPS = 3000
PAPER_METRIC = "balanced_accuracy"
PAPER_MEAN = "mean"  # among the published models: the mean of the paper's nano checkpoints
METRICS = {
    "balanced_accuracy": "balanced accuracy",
    "prior_free_accuracy": "balanced accuracy with the class prior divided out",
    "roc_auc": "ROC AUC",
}
GRAPHS = {
    "primekg": "PrimeKG",
    "simulated": "the simulated graph",
    "dag": "the true DAG",
    "llm": "a language model's own edges",
    "direct": "Wikidata's direct links",
    "one_hop": "Wikidata's 1-hop links",
    "ancestor": "Wikidata's ancestor links",
    "union": "the union of Wikidata's three policies",
}
# Architecture -> the setting that counts its feature-attention blocks, that setting's default, and how many of those
# blocks have no slot. A test holds these to the models.
_BLOCKS = {"KernelNet": ("rounds", 3, 0), "NanoTabICL": ("row_blocks", 2, 1), "NanoTabPFN": ("layers", 4, 1)}
_FRONTIER_SLOTS = {"TabICL": 2, "TabPFN": 23}  # of the published weights


def row_name(results: Results, models: tuple[str, ...]) -> str:
    return results.grid.label(models[0]) if len(models) == 1 else f"Mean of {len(models)} nano checkpoints"


def arm_name(results: Results, method: Method) -> str:
    return results.grid.label(method.models[0] if method.arm == BASELINE_ARM else method.arm)


def data(results: Results) -> str:
    count, wanted, label = len(results.datasets), results.wanted, results.grid.config[results.track]["label"]
    if len(wanted) == 1:
        return f"{wanted[0]} ({label})"
    return f"{count} {label}" if count == len(wanted) else f"{count} of {len(wanted)} {label}"


def subject(results: Results) -> str:
    """The metric and the data, to open a caption with."""
    units = "data sets" if len(results.datasets) > 1 else "splits"
    return f"Mean {METRICS[results.metric]} ± sd over {units}, on {data(results)}"


def graphs(results: Results) -> list[str]:
    """The graphs that scored cells used, each with its arms."""
    grid, track, arms = results.grid, results.grid.config[results.track], defaultdict(list)
    for method, settings in _settings(results):
        if (source := grid.source(results.track, method.arm)) is None:
            continue
        graph = track["graph_label"] if source == track["graph"] else GRAPHS.get(source, PurePath(source).name)
        if grid.config["arms"][method.arm].get("control") == "random":  # with an `origin`, it never read the graph
            graph = "a random graph" if "origin" in settings else f"a random graph as dense as {graph}"
        arms[graph].append(grid.label(method.arm))
    used = "; ".join(f"{graph} ({_listed(labels)})" for graph, labels in arms.items())
    return [f"Graphs: {used}."] if used else []


def protocol(results: Results) -> list[str]:
    """The seeds and budgets that the scored cells ran with, read from their rows."""
    if not results.scored:
        return []
    seeds = [(rows["seed"].nunique(), method) for method, rows in results.scored.items()]
    recorded = list(_settings(results))
    tuning = [(settings["max_steps"], method) for method, settings in recorded if "max_steps" in settings]
    pretraining = [
        (settings["pretraining_steps"], method)
        for method, settings in recorded
        if settings.get("pretraining_steps") and results.grid.is_nano(method.models[0])
    ]
    words = [f"Seeds: {_by_model(results, seeds)}, of {results.grid.config['folds']} folds each."]
    if any(steps != PAPER_TUNING_STEPS for steps, _ in tuning):
        words.append(f"Tuning steps: at most {_by_model(results, tuning)}, where the paper has {PAPER_TUNING_STEPS}.")
    if any(steps != PAPER_PRETRAINING_STEPS for steps, _ in pretraining):
        steps = _by_model(results, pretraining)
        words.append(f"Nano pretraining steps: {steps}, where the paper has {PAPER_PRETRAINING_STEPS:,}.")
    return words


def slots(results: Results) -> list[str]:
    """For each model with a score under a schedule, the slots that it has and what became of the schedule."""
    schedules: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(lambda: defaultdict(list))
    for method, settings in _settings(results):
        if settings.get("adaptation") == "knowstfm" and "schedule" in settings:
            fixed = () if "schedule" in settings.get("sweep", {}) else tuple(settings["schedule"])
            schedules[method.models[0]][fixed].append(results.grid.label(method.arm))
    lines = []
    for model, arms in schedules.items():
        label, count = results.grid.label(model), slot_count(results.grid.config["models"][model])
        if count is None:
            lines.append(f"The slots of {label} are not known, as its entry under `models` names no `backbone`.")
            continue
        uses = [
            _schedule(schedule, count) + (f" in {_listed(labels)}" if len(arms) > 1 else "")
            for schedule, labels in arms.items()
        ]
        lines.append(f"{label} has {count} graph slot{'s' * (count != 1)}: {'; '.join(uses)}.")
    return lines


def gaps(results: Results, target: str) -> list[str]:
    """Which planned runs are missing, and how to fill them."""
    grid, datasets = results.grid, results.datasets
    absent = [name for name in results.wanted if name not in datasets]
    notes = [f"Not run, and so in no mean: {', '.join(absent)}."] if absent else []
    missing = defaultdict(list)
    for method, rows in results.runs.items():
        ran = set(rows["dataset"])
        if lacking := tuple(name for name in datasets if name not in ran):
            missing[method.selection, method.models[0], lacking].append(method.arm)
    for (selection, model, lacking), arms in missing.items():
        labels = _listed(grid.label(arm) for arm in arms if arm != BASELINE_ARM)
        what = grid.label(model) + (f" ({labels})" if labels else "")
        what += f", selection {selection}" if selection != ALL_COLUMNS else ""
        if others := [name for name in datasets if name not in lacking]:
            where = ", ".join(lacking) if len(lacking) <= len(others) else f"any but {', '.join(others)}"
            what += f" on {where}, so its means cover {len(others)} of {len(datasets)} data sets"
        notes.append(f"Not run: {what}.")
    unlisted = {
        f"`{name}` in `{results.track}.{key}`"
        for arm in results.arms
        for selection in results.selections
        for key, name in results.unlisted(arm, selection).items()
    }
    if unlisted:
        notes.append(f"Not run, until the configuration has {', '.join(sorted(unlisted))}.")
    if not notes:
        return []
    sources = [grid.source(results.track, arm) for arms in missing.values() for arm in arms]
    return [*notes, advice(grid, target, absent, [model for _, model, _ in missing], sources)]


def origins(results: Results) -> list[str]:
    """Who wrote the graphs that came from a language model, and where a control's density was borrowed."""
    found: dict[str, dict[str | None, set[str]]] = defaultdict(lambda: defaultdict(set))
    for method, rows in results.scored.items():
        for text, dataset in set(zip(rows["settings"], rows["dataset"], strict=True)):
            found[results.grid.label(method.arm)][json.loads(text).get("origin")].add(dataset)
    return sorted(
        f"{arm}{', on ' + ', '.join(sorted(datasets)) if len(kinds) > 1 else ''}: {origin}."
        for arm, kinds in found.items()
        for origin, datasets in kinds.items()
        if origin
    )


def published_figures(results: Results, selection: str) -> list[str]:
    """The paper's figures for each scored model, then for its mean. Where it has neither, those of its first model."""
    paper, lines = _published(results, selection), []
    models = [model for model in (*results.scored_models(), PAPER_MEAN) if model in paper] or list(paper)[:1]
    for model in models:
        name = f"the mean of its {len(_paper_nano(results, paper))} nano checkpoints"
        name = name if model == PAPER_MEAN else results.grid.label(model)
        figures = [f"{results.grid.label(arm)} {paper[model][arm]:.3f}" for arm in results.arms if arm in paper[model]]
        if figures:
            where = published()[results.track]["data"]
            lines.append(f"Published {METRICS[PAPER_METRIC]} on {where}, for {name}: {', '.join(figures)}.")
    return lines


def about_tests(results: Results, family: str) -> str:
    """How to read a verdict. `family` says over which tests p is corrected."""
    return (
        f"Tests are paired over data sets, with Student's 95% interval and Wilcoxon's p, Holm-corrected over {family}. "
        + verdict_rule(results.margin, also="an interval that leaves out 0 and ")
    )


def paired_tests(results: Results, families: Sequence[Sequence[PairedTest]], family: str) -> list[str]:
    """The rules, then a line for each test."""
    if not (families := [tests for tests in families if tests]):
        return []
    rules = about_tests(results, family)
    if all(len(tests) * smallest_p(test.result.count) >= LEVEL for tests in families for test in tests):
        rules += " With so few data sets, no p could be that small."
    rules += " Differences are taken before rounding, and intervals are rounded outwards."
    return [rules, *(_test_line(results, test) for tests in families for test in tests)]


def _test_line(results: Results, test: PairedTest) -> str:
    first, second, result = test.first, test.second, test.result
    who = row_name(results, second.models if first.arm == BASELINE_ARM else first.models)
    who += f", {first.selection}" if len(results.selections) > 1 else ""
    # Rounded outwards, so that an interval never looks as if it were inside the margin when it is not.
    low, high = math.floor(1000 * result.low) / 1000, math.ceil(1000 * result.high) / 1000
    line = (
        f"{who}: {arm_name(results, first)} − {arm_name(results, second)} = {result.mean:+z.3f} "
        f"[{low:+z.3f}, {high:+z.3f}], {result.wins} won and {result.losses} lost of {result.count}, "
        f"p = {test.p:.2g}: {'a tie' if test.verdict == 'tie' else test.verdict}."
    )
    cells = [results.means(method).mean() for method in (first, second)]
    if not all(map(math.isclose, cells, test.means, strict=True)):
        line += f" This is {test.means[0]:.3f} − {test.means[1]:.3f}, on the splits that both ran."
        line += " The cells average more splits."
    paper = _published(results, first.selection)
    key = PAPER_MEAN if set(first.models) == _paper_nano(results, paper) else "+".join(first.models)
    figures = paper.get(key, {})
    if results.metric == PAPER_METRIC and first.arm in figures and second.arm in figures:
        claim = round(figures[first.arm] - figures[second.arm], 3)
        line += f" The published {claim:+z.3f} is {'inside' if low <= claim <= high else 'outside'} the interval."
    return line


def _published(results: Results, selection: str) -> dict[str, dict[str, float]]:
    """Model -> arm -> figure. They are means over data sets, so a table of one data set has none."""
    return published()[results.track].get(selection, {}) if len(results.wanted) > 1 else {}


def _paper_nano(results: Results, paper: Iterable[str]) -> set[str]:
    return {model for model in paper if results.grid.is_nano(model)}


def _schedule(schedule: tuple[str, ...], count: int) -> str:
    if not schedule:
        return "validation chooses the schedule"
    used = [*schedule, *schedule[-1:] * count][:count]
    words = f"the schedule ({', '.join(schedule)})"
    if count == len(schedule):
        return f"{words} runs as it stands"
    if count > len(schedule):
        return f"{words} runs with its last entry repeated"
    lost = " or ".join(kind for kind in ("hard", "soft") if kind in schedule and kind not in used)
    return f"{words} runs as ({', '.join(used)})" + (f", with no {lost} slot" if lost else "")


def _settings(results: Results) -> Iterator[tuple[Method, dict[str, Any]]]:
    """Each scored method, with each set of settings that its rows record."""
    for method, rows in results.scored.items():
        yield from ((method, json.loads(text)) for text in rows["settings"].unique())


def _by_model(results: Results, counts: Sequence[tuple[int, Method]]) -> str:
    """A count that all share, or each count with the models that have it, and with their arms where those differ."""
    distinct = sorted({count for count, _ in counts})
    if len(distinct) == 1:
        return f"{distinct[0]:,}"

    def who(count: int, models: tuple[str, ...]) -> str:
        own = [(each, method.arm) for each, method in counts if method.models == models]
        arms = _listed(results.grid.label(arm) for each, arm in own if each == count)
        return row_name(results, models) + (f" in {arms}" if any(each != count for each, _ in own) else "")

    models = {count: dict.fromkeys(method.models for each, method in counts if each == count) for count in distinct}
    return " or ".join(f"{count:,} ({'; '.join(who(count, each) for each in models[count])})" for count in distinct)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def slot_count(model: Mapping[str, Any]) -> int | None:
    """For an entry of the configuration's `models`. None if it names no backbone. It needs no PyTorch."""
    if "backbone" not in model:
        return None
    architecture, settings = BACKBONES[model["backbone"]]
    if architecture not in _BLOCKS:
        return _FRONTIER_SLOTS.get(architecture)
    key, default, without_slot = _BLOCKS[architecture]
    return (settings | model.get("settings", {})).get(key, default) - without_slot
