"""The study's results table, with the published figures beside ours."""

from typing import Any

import pandas as pd
import yaml

from knowstfm.evaluation.comparisons import LEVEL, compare, holm, judge_test
from knowstfm.papers.graph_priors.facts import Facts
from knowstfm.papers.graph_priors.noise import SeedNoise, false_alarms
from knowstfm.papers.graph_priors.plan import UNTRAINED, title
from knowstfm.papers.table import NOT_APPLICABLE, NOT_RUN, Cell, Number, Table
from knowstfm.pipeline.location import WORKFLOW

LEAST_GAIN = 0.03  # of pretraining over the untrained network, below which priors cannot be told apart


def results_table(facts: Facts, margin: float | None = None) -> Table:
    """`margin` is the widest difference that counts as a tie: by default, the workflow's `tie_margin`."""
    if margin is None:
        margin = yaml.safe_load((WORKFLOW / "config.yaml").read_bytes())["tie_margin"]
    priors, baseline, kept = facts.study["priors"], facts.baseline, facts.compared
    scores = facts.scores.pivot(index=["prior", "seed"], columns="dataset", values="roc_auc")
    by_task = scores.groupby("prior").mean()
    by_seed = scores[kept].mean(axis=1).unstack()  # priors by seeds
    differences = by_seed - by_seed.loc[baseline]
    seed_tests, noise_note = _seed_tests(scores[kept].loc[priors], by_seed.loc[priors], baseline, margin)
    published = yaml.safe_load((WORKFLOW / "resources" / "graph_priors_published.yaml").read_bytes())

    rows = []
    for prior in [*priors, UNTRAINED]:
        ours: list[Cell] = [NOT_APPLICABLE] * 5
        if prior != baseline:
            test = compare(by_task.loc[prior, kept], by_task.loc[baseline, kept])
            difference = Number(test.mean, differences.loc[prior].std(), format="+.3f")
            over_seeds = seed_tests.get(prior, [NOT_APPLICABLE] * 2)
            ours = [difference, f"{test.wins} of {test.count}", _p(test.p), *over_seeds]
        overall = Number(by_task.loc[prior].mean(), by_task.loc[prior].std())
        rows.append([title(prior), overall, *ours, *_published(published.get(prior, {}))])

    header = ["Prior", f"ROC AUC ({scores.shape[1]} tasks)", f"Δ ({len(kept)} tasks)", "Wins", "p, tasks", "p, seeds"]
    dropped = ", ".join(scores.columns.difference(kept)) or "none"
    notes = [
        "ROC AUC is pooled over a task's outer folds, then averaged over seeds and tasks; ± is the SD over tasks.",
        f"Δ, wins and p are against {title(baseline)}, on the tasks with at least {facts.study['min_minority']} rows "
        f"of every class in every test fold (left out: {dropped}). Beside Δ, ± is its SD over pretraining seeds.",
        "p, tasks: Wilcoxon's signed-rank test over tasks, uncorrected. It takes the pretrained models as given, so no "
        "verdict rests on it.",
        noise_note,
        _gain_note(by_task.mean(axis=1)),
        "Published: Scheuer et al., against Erdős–Rényi, with 38 and 32 tasks, one seed per fold, 100 trials per "
        "family and a NanoTabPFN of 1.13 M parameters pretrained for 100,000 steps.",
    ]
    header += ["Verdict", *(f"Published {name}" for name in ("AUC", "Δ", "wins", "p"))]
    return Table(f"Graph-sampling priors on TabArena. {describe(facts)}", header, rows, notes)


def describe(facts: Facts) -> str:
    """What was run, from the settings stored with the scores."""
    study = facts.study
    protocol, recipe, shape, search = (study[key] for key in ("protocol", "recipe", "shape", "search"))
    settings = ", ".join(f"{key}={value}" for key, value in study["settings"].items()) or "its own settings"
    nodes, columns, rows = (
        "–".join(map(str, dict.fromkeys(shape[key]))) for key in ("nodes", "node_columns", "support_rows")
    )
    source = "local copies that stand in for OpenML's files" if study["local"] else "OpenML's files"
    return (
        f"{study['backbone']} with {settings}, pretrained by the {recipe['name']} recipe for {recipe['steps']:,} steps "
        f"of {recipe['batch']} synthetic tables ({nodes} nodes of {columns} columns, {rows} context rows). "
        f"Search: {search['trials']} trials of {search['steps']:,} steps per family, chosen per outer fold. "
        f"Tasks are {source}, cut to {protocol['max_rows']:,} rows and {protocol['max_columns']} columns. "
        f"Pretraining seeds: {len(study['seeds'])} for each of {protocol['folds']} outer folds."
    )


def _seed_tests(
    scores: pd.DataFrame, by_seed: pd.DataFrame, baseline: str, margin: float
) -> tuple[dict[str, list[str]], str]:
    """Each prior's p and verdict against seed noise, and the note that explains them."""
    differences = (by_seed - by_seed.loc[baseline]).drop(baseline).mean(axis=1)
    if by_seed.shape[1] < 2:
        cells = {prior: [NOT_RUN, "inconclusive"] for prior in differences.index}
        return cells, "p, seeds and any other verdict than inconclusive need at least two entries in `seeds`."
    noise, alarms = SeedNoise.estimate(by_seed), false_alarms(scores)
    cells = {
        prior: [_p(p), judge_test(difference - noise.margin, difference + noise.margin, margin, p)]
        for (prior, difference), p in zip(differences.items(), holm(differences.map(noise.p)), strict=True)
    }
    decided = [f"{title(prior)} ({verdict})" for prior, (_, verdict) in cells.items() if verdict != "inconclusive"]
    note = (
        f"p, seeds: a t-test against the seed-to-seed variation of all priors ({noise.freedom} degrees of freedom), "
        f"with Holm's correction. That variation alone gives each Δ a 95% interval of ±{noise.margin:.3f}. "
        f"A tie has that whole interval within ±{margin:g}. Otherwise, better and worse need p < {LEVEL}, and the rest "
        f"is inconclusive. Decided: {'; '.join(decided) or 'none'}. The test over tasks calls {sum(alarms)} of "
        f"{len(alarms)} pairs of seeds of one and the same prior different (p < {LEVEL})."
    )
    return cells, note


def _gain_note(means: pd.Series) -> str:
    gain = means.drop(UNTRAINED).min() - means[UNTRAINED]
    verdict = "" if gain >= LEAST_GAIN else f" That is under {LEAST_GAIN}, which is too little to compare priors by."
    return f"The weakest prior's ROC AUC minus the untrained network's is {gain:+.3f}, before rounding.{verdict}"


def _published(figures: dict[str, Any]) -> list[Cell]:
    return [
        Number(figures["auc"], figures["sd"]) if figures else NOT_APPLICABLE,
        Number(figures["difference"], format="+.3f") if "difference" in figures else NOT_APPLICABLE,
        figures.get("wins", NOT_APPLICABLE),
        figures.get("p", NOT_APPLICABLE),
    ]


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"
