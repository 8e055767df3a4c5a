"""The tables that show scores: 1 to 5 and 11 to 30."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from knowstfm.experiment.grid import ALL_COLUMNS, BASELINE_ARM
from knowstfm.experiment.resources import published
from knowstfm.report.sheet import Method, Sheet, best_in_bold
from knowstfm.report.statistics import holm, mean_ranks, stars
from knowstfm.report.table import NOT_APPLICABLE, NOT_RUN, Cell, Number, Table


def models_by_arms(sheet: Sheet, arms: Sequence[str], selection: str = ALL_COLUMNS) -> Table:
    """Tables 1, 4, 11 to 14 and 17 to 30: a row for each model and a column for each arm."""
    nano = tuple(sheet.grid.nano_models(sheet.track))
    others = [(model,) for model in sheet.settings["models"] if model not in nano]

    def row(models: tuple[str, ...]) -> list[Cell]:
        methods = [Method(models, arm, selection) for arm in arms]
        cells = best_in_bold([sheet.cell(method) for method in methods])
        return [sheet.name(methods[0]), _parameters(sheet, methods), *cells]

    rows = [row((model,)) for model in nano] + [row(nano)] * (len(nano) > 1)
    if nano and "full" in arms:
        changes = [_change(sheet, Method(nano, arm, selection), Method(nano, "full", selection)) for arm in arms]
        rows.append([f"Δ vs {sheet.grid.label('full')}", "", *changes])
    rows += [row(models) for models in others]
    rows = [cells for cells in rows if any(cell != NOT_APPLICABLE for cell in cells[2:])]
    for method in sheet.baselines(selection):
        rows.append([sheet.name(method), "", sheet.cell(method), *[NOT_APPLICABLE] * (len(arms) - 1)])
    tests = sheet.tests(pair for models in [nano, *others] for pair in _contrasts(sheet, models, arms, selection))
    notes = [
        "Bold is the best in its row, and a dash is no planned run. Baselines are fitted on the same rows and columns, "
        "and stand in the first column.",
        *_published(sheet, arms, selection),
        *tests,
    ]
    about = f", selection {selection}" * (sheet.track == "panels")
    return _finish(sheet, about, ["Model", "Parameters", *map(sheet.grid.label, arms)], rows, notes)


def arms_by_models(sheet: Sheet, arms: Sequence[str]) -> Table:
    """Tables 3 and 5: a row for each arm and a column for each model."""
    models = sheet.settings["models"]
    columns = [best_in_bold([sheet.cell(Method((model,), arm)) for arm in arms]) for model in models]
    rows = [list(row) for row in zip(map(sheet.grid.label, arms), *columns, strict=True)]
    rows += [[sheet.name(method), *[sheet.cell(method)] * max(len(models), 1)] for method in sheet.baselines()]
    notes = [
        "Bold is the best arm in its column. The baselines use no model, and are repeated in each.",
        *_published(sheet, arms, ALL_COLUMNS),
        *sheet.tests(pair for model in models for pair in _contrasts(sheet, (model,), arms, ALL_COLUMNS)),
    ]
    header = ["Method", *map(sheet.grid.label, models)] if models else ["Method", "Score"]
    return _finish(sheet, "", header, rows if models else rows[len(arms) :], notes)


def selections_by_arms(sheet: Sheet, arms: Sequence[str]) -> Table:
    """Tables 2 and 15: scores and mean ranks for each selection."""
    grid, nano = sheet.grid, tuple(sheet.grid.nano_models(sheet.track))
    groups = [nano] * bool(nano) + [(model,) for model in sheet.settings["models"] if model not in nano]
    blocks = [(models, selection) for models in groups for selection in grid.selections(sheet.track)]
    tests = {
        (models, selection): result.p
        for models, selection in blocks
        if (result := sheet.compare(Method(models, "knowstfm", selection), Method(models, "full", selection)))
    }
    adjusted = dict(zip(tests, holm(list(tests.values())), strict=True))
    rows: list[list[Cell]] = []
    for block in blocks:
        models, selection = block
        methods = [Method(models, arm, selection) for arm in arms]
        cells = [sheet.cell(method) for method in methods]
        if all(cell == NOT_APPLICABLE for cell in cells):
            continue
        for i, (arm, cell) in enumerate(zip(arms, cells, strict=True)):
            if arm == "knowstfm" and block in adjusted and isinstance(cell, Number):
                cells[i] = replace(cell, mark=f"{stars(adjusted[block])} {cell.mark}".strip())
        baselines = [sheet.cell(method) for method in sheet.baselines(selection)]
        rows.append([sheet.name(methods[0]), selection, *best_in_bold([*cells, *baselines])])
        if ranks := _ranks(sheet, methods):
            rows.append(["", "mean rank", *ranks, *[""] * len(baselines)])
    notes = [
        "Ranks are among the arms that ran, over the data sets that they share (1 is best), as autorank gives them.",
        "Marks compare KnowsTFM with Vanilla FT by Wilcoxon's paired test over data sets, with Holm's correction over "
        "the rows: *** p < 0.001, ** p < 0.01, * p < 0.05, and ns otherwise.",
    ]
    header = ["Model", "Selection", *map(grid.label, [*arms, *grid.config["baselines"]])]
    return _finish(sheet, ", for each selection", header, rows, notes)


def sweep_winners(sheet: Sheet, arm: str) -> Table:
    """Table 16: what validation chose most often on each data set."""
    methods = [Method((model,), arm) for model in sheet.settings["models"]]
    methods = [method for method in methods if sheet.cell(method) != NOT_APPLICABLE]
    rows: list[list[Cell]] = []
    for dataset in sheet.datasets:
        for method in methods:
            runs = sheet.runs(method)
            runs = runs[runs["dataset"] == dataset]
            if runs.empty:
                rows.append([dataset, sheet.name(method), "", "", "", "", NOT_RUN, ""])
                continue
            counts = runs["chosen"].value_counts().sort_index()
            mode = json.loads(runs["settings"].iloc[0]) | json.loads(counts.idxmax())
            point = [mode["rank"], f"{mode['learning_rate']:g}", "".join(slot[0] for slot in mode["schedule"]).upper()]
            score = Number(runs[sheet.metric].mean(), runs[sheet.metric].std())
            rows.append([dataset, sheet.name(method), *point, f"{counts.max()} of {len(runs)}", score, len(counts)])
    rows += [["Mean", sheet.name(method), "", "", "", "", sheet.cell(method), ""] for method in methods]
    header = ["Data set", "Model", "Rank", "Learning rate", "Schedule", "Chosen in", "Test score", "Distinct winners"]
    note = (
        "Each split is scored with its own winner, and a data set's sd is over splits. H is a hard slot, S a soft one."
    )
    return _finish(sheet, ", with the settings that validation chose most often", header, rows, [note])


def _finish(sheet: Sheet, about: str, header: list[str], rows: list[list[Cell]], notes: list[str]) -> Table:
    caption = f"{sheet.subject()}{about}. The graph is {sheet.settings['graph_label']}. {sheet.protocol()}"
    return Table(caption.strip(), header, rows, [*sheet.gaps(), *sheet.origins(), *notes])


def _contrasts(
    sheet: Sheet, models: tuple[str, ...], arms: Sequence[str], selection: str
) -> list[tuple[Method, Method]]:
    def methods(arm: str) -> list[Method]:
        return sheet.baselines(selection) if arm == BASELINE_ARM else [Method(models, arm, selection)] * (arm in arms)

    pairs = [(arm, other) for arm, others in sheet.grid.config["comparisons"].items() for other in others]
    return [(first, second) for arm, other in pairs for first in methods(arm) for second in methods(other)]


def _change(sheet: Sheet, method: Method, reference: Method) -> Cell:
    result = sheet.compare(method, reference) if method != reference else None
    return Number(result.mean, mark=sheet.coverage(result.count), format="+.3f") if result else NOT_APPLICABLE


def _parameters(sheet: Sheet, methods: list[Method]) -> str:
    found = (runs for method in methods if len(method.models) == 1 and len(runs := sheet.runs(method)))
    return next((f"{runs['parameters'].iloc[0] / 1e6:.2f} M" for runs in found), "")


def _ranks(sheet: Sheet, methods: list[Method]) -> list[Cell]:
    means = pd.DataFrame({m.arm: scores for m in methods if len(scores := sheet.means(m))}).dropna()
    if means.empty or means.shape[1] < 2:
        return []
    ranks, mark = mean_ranks(means), sheet.coverage(len(means))
    return [Number(ranks[m.arm], mark=mark, format=".2f") if m.arm in ranks else "" for m in methods]


def _published(sheet: Sheet, arms: Sequence[str], selection: str) -> list[str]:
    """The paper's own figures, for a table that averages over data sets."""
    source, means = published()[sheet.track]["source"], published()[sheet.track].get(selection, {})
    figures = ", ".join(f"{sheet.grid.label(arm)} {means[arm]:.3f}" for arm in arms if arm in means)
    return [f"Published, for {source}: {figures}."] if figures and len(sheet.wanted) > 1 else []
