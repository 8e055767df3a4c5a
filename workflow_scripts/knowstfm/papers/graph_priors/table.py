"""The study's results table, with its tests and the published figures beside ours."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy import stats

from knowstfm.evaluation.comparisons import LEVEL, compare
from knowstfm.papers.graph_priors.facts import PriorStudyFacts
from knowstfm.papers.graph_priors.plan import UNTRAINED, title
from knowstfm.papers.significance import holm, judge_test, p_text, verdict_rule
from knowstfm.papers.table import NOT_APPLICABLE, NOT_RUN, Entry, Number, PaperTable
from knowstfm.pipeline.location import WORKFLOW

LEAST_GAIN = 0.03  # of pretraining over the untrained network, below which priors cannot be told apart


@dataclass(frozen=True)
class SeedNoise:
    """How much of a difference is the luck of one pretraining. Tasks share their models, so no test on them sees it."""

    error: float  # standard error of the difference between two priors' means
    freedom: int

    @classmethod
    def estimate(cls, means: pd.DataFrame) -> SeedNoise:
        """From mean AUCs, priors by seeds. The priors share their seeds, so this is a two-way analysis of variance."""
        values = means.to_numpy()
        residuals = values - values.mean(0) - values.mean(1, keepdims=True) + values.mean()
        freedom = (values.shape[0] - 1) * (values.shape[1] - 1)
        return cls(float(np.sqrt(2 * (residuals**2).sum() / freedom / values.shape[1])), freedom)

    @property
    def margin(self) -> float:
        """Half the width of a difference's 95% interval."""
        return float(stats.t.ppf(1 - LEVEL / 2, self.freedom)) * self.error

    def p(self, difference: float) -> float:
        return float(2 * stats.t.sf(abs(difference) / max(self.error, 1e-12), self.freedom))


def false_alarms(scores: pd.DataFrame) -> list[bool]:
    """For each two seeds of one prior, whether the test over tasks calls them different. Rows are (prior, seed)."""
    return [
        compare(first, second).p < LEVEL
        for _, repeats in scores.groupby("prior")
        for first, second in combinations(repeats.to_numpy(), 2)
    ]


def results_table(facts: PriorStudyFacts, margin: float) -> PaperTable:
    """`margin` is the widest difference that counts as a tie."""
    priors, baseline, kept = facts.study["priors"], facts.baseline, facts.compared
    scores = facts.scores.pivot(index=["prior", "seed"], columns="dataset", values="roc_auc")
    by_task = scores.groupby("prior").mean()
    by_seed = scores[kept].mean(axis=1).unstack()  # priors by seeds
    differences = by_seed - by_seed.loc[baseline]
    seed_tests, noise_note = _seed_tests(scores[kept].loc[priors], by_seed.loc[priors], baseline, margin)
    published = yaml.safe_load((WORKFLOW / "resources" / "graph_priors_published.yaml").read_bytes())

    rows = []
    for prior in [*priors, UNTRAINED]:
        ours: list[Entry] = [NOT_APPLICABLE] * 5
        if prior != baseline:
            test = compare(by_task.loc[prior, kept], by_task.loc[baseline, kept])
            difference = Number(test.mean, differences.loc[prior].std(), format="+.3f")
            over_seeds = seed_tests.get(prior, [NOT_APPLICABLE] * 2)
            ours = [difference, f"{test.wins} of {test.count}", p_text(test.p), *over_seeds]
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
    return PaperTable(f"Graph-sampling priors on TabArena. {describe(facts)}", header, rows, notes + facts.gaps())


def describe(facts: PriorStudyFacts) -> str:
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
        prior: [p_text(p), judge_test(difference - noise.margin, difference + noise.margin, margin, p)]
        for (prior, difference), p in zip(differences.items(), holm(differences.map(noise.p)), strict=True)
    }
    decided = [f"{title(prior)} ({verdict})" for prior, (_, verdict) in cells.items() if verdict != "inconclusive"]
    note = (
        f"p, seeds: a t-test against the seed-to-seed variation of all priors ({noise.freedom} degrees of freedom), "
        f"with Holm's correction. That variation alone gives each Δ a 95% interval of ±{noise.margin:.3f}. "
        f"{verdict_rule(margin, interval='that')} Decided: {'; '.join(decided) or 'none'}. The test over tasks calls "
        f"{sum(alarms)} of {len(alarms)} pairs of seeds of one and the same prior different (p < {LEVEL})."
    )
    return cells, note


def _gain_note(means: pd.Series) -> str:
    gain = means.drop(UNTRAINED).min() - means[UNTRAINED]
    verdict = "" if gain >= LEAST_GAIN else f" That is under {LEAST_GAIN}, which is too little to compare priors by."
    return f"The weakest prior's ROC AUC minus the untrained network's is {gain:+.3f}, before rounding.{verdict}"


def _published(figures: dict[str, Any]) -> list[Entry]:
    return [
        Number(figures["auc"], figures["sd"]) if figures else NOT_APPLICABLE,
        Number(figures["difference"], format="+.3f") if "difference" in figures else NOT_APPLICABLE,
        figures.get("wins", NOT_APPLICABLE),
        figures.get("p", NOT_APPLICABLE),
    ]
