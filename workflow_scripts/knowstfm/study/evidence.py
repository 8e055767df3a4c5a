"""Where a cohort agrees with the evidence, and whether it agrees too well. All its samples are used, for display."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knowstfm.cohort.cohort import Cohort
from knowstfm.evidence.placing import Placed
from knowstfm.evidence.pooling import TOP_COLUMNS, pool
from knowstfm.evidence.sources import Evidence
from knowstfm.study.evidence_export import fingerprint, fit_cohort
from knowstfm.study.evidence_leak import LEAK_RATIO, LinearFit, scatter_ratio
from knowstfm.study.figures.style import BLUE, GREY, RED, WIDE, legend_above, short

_CONFIRMED, _CONTRADICTED = 14, 6  # genes that the figure names
_CONSEQUENCE = (
    "Held-out samples then helped to choose the {}s, and even noise scores well. Give evidence from other samples."
)


@dataclass(frozen=True)
class Agreement:
    genes: pd.DataFrame  # a row per numeric column: the evidence's `size`, and its effect `told` and the one `found`
    best: pd.Index  # the evidence's strongest
    noun: str
    axis: str  # what a positive effect means
    is_signed: bool
    is_learnt: bool  # whether this cohort has set a direction
    notes: list[str]
    leak: str | None  # why the evidence seems to come from this cohort's own samples

    @property
    def columns(self) -> pd.DataFrame:
        """For genes.tsv: how strongly the evidence names each gene, and whether it goes the same way here."""
        genes = self.genes[self.genes["size"] > 0]
        agreement = np.sign(genes["told"] * genes["found"]).map({1: "yes", -1: "no"})
        return pd.DataFrame({"evidence": genes["size"], **({"agrees": agreement} if self.is_signed else {})})

    @property
    def summary(self) -> str:
        best, others = self.genes.loc[self.best], self.genes.drop(self.best)
        if best.empty:
            return ""
        subject, sentences = f"the evidence's {len(best):,} strongest {self.noun}s", []
        if self.is_signed:
            agreeing, rising = (best["told"] * best["found"] > 0).sum(), (self.genes["found"] > 0).mean()
            chance = f"about {np.where(best['told'] > 0, rising, 1 - rising).sum():,.0f} would by chance"
            chance += " (or somewhat more, because this cohort decided which way round to read it)" * self.is_learnt
            sentences.append(f"Of {subject}, {agreeing:,} go the same way in this cohort, where {chance}.")
        if (typical := others["found"].abs().median()) > 0:
            times, whose = best["found"].abs().median() / typical, "Their" if sentences else f"For {subject}, the"
            sentences.append(f"{whose} typical effect here is {times:.1f} times that of the other {self.noun}s.")
        return " ".join(sentences)

    @property
    def caption(self) -> str:
        return (
            f"Left, the effects in this cohort of the evidence's {len(self.best):,} strongest {self.noun}s, beside "
            f"those of all {self.noun}s. Right, those of them that the cohort bears out most and least. Effects are "
            "in standard deviations, and come from all samples."
        )

    def figure(self) -> Figure:
        figure = Figure((WIDE, 3.9))
        spread, named = figure.subplots(1, 2, width_ratios=[3, 2])
        best = self.genes.loc[self.best]
        groups = {"Up in the evidence": (best["told"] > 0, RED), "Down in the evidence": (best["told"] < 0, BLUE)}
        groups = groups if self.is_signed else {"Named by the evidence": (best["size"] > 0, RED)}
        groups = {title: group for title, group in groups.items() if group[0].any()}
        bins = np.histogram_bin_edges(self.genes["found"], 40)
        _share_histogram(spread, self.genes["found"], bins, GREY)
        for members, colour in groups.values():
            _share_histogram(spread, best["found"][members], bins, colour)
        spread.set(xlabel=self.axis, ylabel=f"Share of the {self.noun}s")

        support = best["found"] * (np.sign(best["told"]) if self.is_signed else 1)
        ranked = support.sort_values(ascending=False).index
        shown = best.loc[[*ranked[:_CONFIRMED], *ranked[_CONFIRMED:][-_CONTRADICTED:]]]
        places = np.arange(len(shown)) + (np.arange(len(shown)) >= _CONFIRMED)  # a gap stands for those between
        named.barh(places, shown["found"], color=np.where(shown["told"] < 0, BLUE, RED))
        named.set_yticks(places, map(short, shown.index), fontsize=8)
        named.axvline(0, color=GREY, linewidth=0.8)
        named.set(xlabel="The same effect", ylim=(len(shown) + 1, -1))
        legend_above(figure, {f"All {self.noun}s": GREY} | {title: colour for title, (_, colour) in groups.items()})
        return figure


def measure_agreement(cohort: Cohort, evidence: Evidence) -> Agreement:
    beside = [*cohort.covariates, *cohort.measurement.covariates]
    features, classes = cohort.features.drop(columns=beside, errors="ignore"), cohort.classes or None
    numbers = features.select_dtypes(np.number).reindex(columns=features.columns)  # categories have no effect
    rows, fit = numbers.to_numpy(float), fit_cohort(cohort, numbers)
    placed = evidence.placed(features.columns, classes)
    findings = [finding for each in placed for finding in each.findings]
    pooled, is_signed = pool(findings, rows, fit.memberships), any(finding.signed for finding in findings)

    # With two classes all effects are towards the second. With more, each is towards the class that it singles out.
    leading, columns = pooled.effects if is_signed else fit.effects, np.arange(rows.shape[1])
    towards = np.abs(leading).argmax(axis=0) if len(leading) > 2 else np.ones(len(columns), int)
    found = fit.effects[towards, columns] * (2 if classes and len(classes) == 2 else 1)
    told = pooled.effects[towards, columns]
    genes = pd.DataFrame({"size": pooled.sizes, "told": told, "found": found if is_signed else abs(found)})
    genes = genes.set_axis(features.columns)[fit.deviations > 0]
    strengths = genes["told"].abs() if is_signed else genes["size"]
    return Agreement(
        genes,
        strengths[strengths > 0].nlargest(TOP_COLUMNS, keep="all").index,
        cohort.noun,
        _axis_title(cohort) if is_signed else "Size of the effect in this cohort",
        is_signed,
        is_learnt=is_signed and pooled.direction_given < 1,
        notes=evidence.describe(features.columns, classes, rows, fit.memberships),
        leak=find_leak(cohort, placed, fit_cohort(cohort, numbers, across_batches=True) if cohort.batches else fit),
    )


def find_leak(cohort: Cohort, placed: Sequence[Placed], fit: LinearFit) -> str | None:
    """A sentence on the first result that seems to have been computed from the cohort's own samples."""
    for each in placed:
        source, match = each.result.source, each.match
        if each.result.fingerprints and fingerprint(cohort) in each.result.fingerprints:
            cause = f"The evidence in {source} was written by a study of these very samples."
        elif any(
            scatter_ratio(fit, cohort.group_codes, match.positions, effects) < LEAK_RATIO for effects in match.effects.T
        ):
            cause = (
                f"The evidence in {source} agrees with this cohort more closely than its sampling noise allows, so it "
                "seems to have been computed from these samples, or from many of them."
            )
        else:
            continue
        return f"{cause} {_CONSEQUENCE.format(cohort.noun)}"
    return None


def _axis_title(cohort: Cohort) -> str:
    if len(cohort.classes) > 2:
        return "Effect in this cohort, in the class that the evidence singles out"
    if cohort.classes:
        return f"Effect in this cohort (positive: higher in {short(cohort.classes[1])})"
    return f"Effect in this cohort (positive: rises with {'risk' if cohort.event_name else short(cohort.label_name)})"


def _share_histogram(axes: Axes, effects: pd.Series, bins: np.ndarray, colour: str) -> None:
    weights = np.full(len(effects), 1 / max(len(effects), 1))
    axes.hist(effects, list(bins), weights=weights, color=colour, alpha=0.55, histtype="stepfilled")
