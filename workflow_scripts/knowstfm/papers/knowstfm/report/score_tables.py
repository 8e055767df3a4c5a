"""The tables that show scores: 1 to 5 and 11 to 30. `target` is a table's name, by which its gaps are filled."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from knowstfm.papers.knowstfm.report import captions
from knowstfm.papers.knowstfm.report.results import Method, Results
from knowstfm.papers.significance import mean_ranks, stars
from knowstfm.papers.table import NOT_APPLICABLE, NOT_RUN, Entry, Number, PaperTable

REFERENCE_ARM = "full"  # what the paper measures its gains from
_AMONG = "among the cells that cover every data set"


def models_by_arms(results: Results, target: str) -> PaperTable:
    """Tables 1, 4, 11 to 14 and 17 to 30: a row for each model and a column for each arm."""
    grid, arms, (selection,), nano = results.grid, results.arms, results.selections, results.nano()
    groups = [(model,) for model in results.models if grid.is_nano(model)] + [nano] * (len(nano) > 1)
    groups += [(model,) for model in results.models if not grid.is_nano(model)]
    rows: list[list[Entry]] = []
    notes = [f"Bold is the best in its row, {_AMONG}, and a dash is no planned run."]
    for models in groups:
        methods = [Method(models, arm, selection) for arm in arms]
        cells = _best_in_bold([_cell(results, method) for method in methods])
        if all(cell == NOT_APPLICABLE for cell in cells):
            continue
        rows.append([captions.row_name(results, models), _parameters(results, methods), *cells])
        if models == nano and REFERENCE_ARM in arms:
            rows.append([f"Δ vs {grid.label(REFERENCE_ARM)}", "", *(_change(results, method) for method in methods)])
            notes.append("Δ is of the row above it, on the splits that both arms ran.")
    if 1 < len(nano) < sum(map(grid.is_nano, results.models)):
        notes.append("The mean leaves out the checkpoints that have no score.")
    for method in results.baselines(selection):
        label = captions.arm_name(results, method)
        rows.append([label, "", _cell(results, method), *[NOT_APPLICABLE] * (len(arms) - 1)])
    if results.baselines(selection):
        notes.append("Baselines are fitted on the same rows and columns, and stand in the first column.")
    notes = [" ".join(notes), *_published_and_tests(results, groups)]
    about = f", selection {selection}" if results.track == "panels" else ""
    return _finish(results, target, about, ["Model", "Parameters", *map(grid.label, arms)], rows, notes)


def arms_by_models(results: Results, target: str) -> PaperTable:
    """Tables 3 and 5: a row for each arm and a column for each model."""
    grid, arms, models, (selection,) = results.grid, results.arms, results.models, results.selections
    columns = [_best_in_bold([_cell(results, Method((model,), arm)) for arm in arms]) for model in models]
    rows = [list(row) for row in zip(map(grid.label, arms), *columns, strict=True)] if models else []
    for method in results.baselines(selection):
        rows.append([captions.arm_name(results, method), *[_cell(results, method)] * max(len(models), 1)])
    notes = [
        f"Bold is the best arm in its column, {_AMONG}, and a dash is no planned run. The baselines use no model, and "
        "are repeated in each.",
        *_published_and_tests(results, [(model,) for model in models]),
    ]
    return _finish(results, target, "", ["Method", *(map(grid.label, models) if models else ["Score"])], rows, notes)


def selections_by_arms(results: Results, target: str, own_arms: Sequence[str]) -> PaperTable:
    """Tables 2 and 15: scores and mean ranks for each selection. A user's `own_arms` bring their comparisons."""
    grid, arms, nano = results.grid, results.arms, results.nano()
    groups = [nano] * bool(nano) + [(model,) for model in results.models if not grid.is_nano(model)]
    blocks = [(models, selection) for models in groups for selection in results.selections]
    pairs = [(Method(models, "knowstfm", name), Method(models, REFERENCE_ARM, name)) for models, name in blocks]
    own = [pair for block in blocks for pair in results.contrasts(*block) if {pair[0].arm, pair[1].arm} & {*own_arms}]
    tests = results.tests([*pairs, *own])
    marks = {test.first: stars(test.p) for test in tests if (test.first, test.second) in pairs}
    rows: list[list[Entry]] = []
    for models, selection in blocks:
        methods = [Method(models, arm, selection) for arm in arms]
        cells = [_cell(results, method, marks.get(method, "")) for method in methods]
        if all(cell == NOT_APPLICABLE for cell in cells):
            continue
        baselines = [_cell(results, method) for method in results.baselines(selection)]
        rows.append([captions.row_name(results, models), selection, *_best_in_bold([*cells, *baselines])])
        if ranks := _ranks(results, methods):
            rows.append(["", "mean rank", *ranks, *[""] * len(baselines)])
    notes = [
        f"Bold is the best in its row, {_AMONG}, and a dash is no planned run.",
        "Ranks are among the arms that ran, over the data sets that they share (1 is best), as autorank gives them.",
        f"Marks give the p of {grid.label('knowstfm')} against {grid.label(REFERENCE_ARM)}, in either direction: "
        "*** p < 0.001, ** p < 0.01, * p < 0.05, and ns otherwise.",
        *captions.paired_tests(results, [tests], "all of them"),
    ]
    if len(nano) > 1:
        notes.insert(0, f"The nano checkpoints are {'; '.join(map(grid.label, nano))}.")
    header = ["Model", "Selection", *map(grid.label, [*arms, *grid.config["baselines"]])]
    return _finish(results, target, ", for each selection", header, rows, notes)


def sweep_winners(results: Results, target: str) -> PaperTable:
    """Table 16: what validation chose most often on each data set."""
    rows: list[list[Entry]] = []
    for dataset in results.datasets:
        for method, runs in results.runs.items():
            name, runs = captions.row_name(results, method.models), runs[runs["dataset"] == dataset]
            if runs.empty:
                rows.append([dataset, name, "", "", "", "", NOT_RUN, ""])
                continue
            counts = runs["chosen"].value_counts().sort_index()
            mode = json.loads(runs["settings"].iloc[0]) | json.loads(counts.idxmax())
            point = [mode["rank"], f"{mode['learning_rate']:g}", "".join(slot[0] for slot in mode["schedule"]).upper()]
            score = Number(runs[results.metric].mean(), runs[results.metric].std())
            rows.append([dataset, name, *point, f"{counts.max()} of {len(runs)}", score, len(counts)])
    for method in results.runs:
        rows.append(["Mean", captions.row_name(results, method.models), "", "", "", "", _cell(results, method), ""])
    header = ["Data set", "Model", "Rank", "Learning rate", "Schedule", "Chosen in", "Test score", "Distinct winners"]
    note = (
        "Each split is scored with its own winner, and a data set's sd is over splits. Of settings that were chosen "
        "equally often, one is shown. H is a hard slot, S a soft one."
    )
    return _finish(results, target, ", with the settings that validation chose most often", header, rows, [note])


def _finish(
    results: Results, target: str, about: str, header: list[str], rows: list[list[Entry]], notes: list[str]
) -> PaperTable:
    caption = " ".join([f"{captions.subject(results)}{about}.", *captions.graphs(results), *captions.protocol(results)])
    facts = [*captions.gaps(results, target), *captions.origins(results), *captions.slots(results)]
    return PaperTable(caption, header, rows, [*facts, *notes])


def _published_and_tests(results: Results, groups: Sequence[tuple[str, ...]]) -> list[str]:
    """A family for each model, so that scoring another checkpoint changes no verdict."""
    (selection,) = results.selections
    families = [results.tests(results.contrasts(models, selection)) for models in groups]
    tests = captions.paired_tests(results, families, "those of one model")
    return [*captions.published_figures(results, selection), *tests]


def _cell(results: Results, method: Method, mark: str = "") -> Entry:
    means = results.means(method)
    if means.empty:
        return _absent(results, method)
    spread = (means if len(results.datasets) > 1 else results.splits(method)).std()
    return Number(means.mean(), spread, f"{mark} {_coverage(results, len(means))}".strip())


def _absent(results: Results, method: Method) -> str:
    return NOT_RUN if results.planned(method) or results.unlisted(method.arm, method.selection) else NOT_APPLICABLE


def _coverage(results: Results, count: int) -> str:
    return f"({count}/{len(results.datasets)})" if count < len(results.datasets) else ""


def _change(results: Results, method: Method) -> Entry:
    if method.arm == REFERENCE_ARM:
        return ""
    pairs = results.paired(method, method._replace(arm=REFERENCE_ARM))
    if pairs.empty:
        return _absent(results, method)
    return Number((pairs[0] - pairs[1]).mean(), mark=_coverage(results, len(pairs)), format="+z.3f")


def _best_in_bold(cells: Sequence[Entry]) -> list[Entry]:
    """Bold for the highest figure as printed, if at least two cover every data set."""
    shown = {
        i: round(cell.value, 3) for i, cell in enumerate(cells) if isinstance(cell, Number) and "/" not in cell.mark
    }
    best = [i for i, value in shown.items() if len(shown) > 1 and value == max(shown.values())]
    return [
        replace(cell, bold=True) if isinstance(cell, Number) and i in best else cell for i, cell in enumerate(cells)
    ]


def _parameters(results: Results, methods: list[Method]) -> str:
    found = (results.scored[method] for method in methods if method in results.scored)
    return next((f"{runs['parameters'].iloc[0] / 1e6:.2f} M" for runs in found), "")


def _ranks(results: Results, methods: list[Method]) -> list[Entry]:
    means = pd.DataFrame({m.arm: scores for m in methods if len(scores := results.means(m))}).dropna()
    if means.empty or means.shape[1] < 2:
        return []
    ranks, mark = mean_ranks(means), _coverage(results, len(means))
    return [Number(ranks[m.arm], mark=mark, format=".2f") if m.arm in ranks else "" for m in methods]
