"""The study's three questions, answered in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowstfm.evaluation.baselines import BASELINES
from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.evaluation.intervals import TIE_MARGIN, UNDECIDED, Interval, difference, score_interval
from knowstfm.evaluation.permutation import p_value
from knowstfm.study.design import MODEL, NO_GRAPH, SHUFFLED
from knowstfm.study.telltales import Telltale
from knowstfm.targets.class_metrics import balanced_accuracy, log_loss, roc_auc
from knowstfm.targets.classes import ClassTarget

_LEAST_PROBABILITY = 1e-6  # so that one sure mistake of a forest does not decide its log loss
_NOT_TESTED = "Not tested."
_NOT_JUDGED = "Not judged, because the scores are in doubt."
_MOST_TELLTALES = 3  # that a verdict names
_TELLTALES = {
    "copy": "The feature “{}” alone scores {}. It may be the label under another name, or follow from it: if so, leave "
    "it out with --drop.",
    "marker": "The feature “{}” alone scores {}. Check that it is known before the label is.",
    "handling": "The column “{}” alone scores {}, so the classes were handled differently, and the model may have "
    "learnt that. Only a cohort in which they were handled alike can tell.",
    "sheet": "The column “{}”, which is no feature, follows the label and alone scores {}. If it describes how samples "
    "were collected or handled, the model may have learnt that.",
}


@dataclass(frozen=True)
class Row:
    """One arm in the comparison."""

    title: str
    accuracy: Interval
    auc: Interval
    log_loss: float
    lead: Interval | None  # the model's balanced accuracy minus this arm's


@dataclass(frozen=True)
class Answer:
    question: str
    tone: str  # "yes", "no" or "open"
    headline: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    rows: dict[str, Row]
    chance: float
    first_repeat: float  # the score that the permutations are compared with, for they too are one repeat each
    permuted: np.ndarray
    p: float
    maps: list[float]  # the score of each shuffled map
    preselected: bool = False
    telltales: Sequence[Telltale] = ()

    @property
    def culprit(self) -> Telltale | None:
        """A column that would explain the score without any biology."""
        accuracy = self.rows[MODEL].accuracy
        for each in self.telltales:
            if each.kind == "copy" or (each.kind == "handling" and each.score >= accuracy.low > self.chance):
                return each
        return None

    @property
    def in_doubt(self) -> bool:
        return self.preselected or self.culprit is not None

    @property
    def predictable(self) -> bool:
        return self.p <= LEVEL and self.rows[MODEL].accuracy.low > self.chance and not self.in_doubt

    def answers(self, label: str) -> list[Answer]:
        first, *comparisons = _prediction(self, label), _baselines(self), _graph(self)
        if self.in_doubt:
            comparisons = [
                each if each.headline == _NOT_TESTED else replace(each, tone="open", headline=_NOT_JUDGED)
                for each in comparisons
            ]
        return [first, *comparisons]


def judge(probabilities: dict[str, np.ndarray], codes: np.ndarray, groups: np.ndarray, permuted: np.ndarray) -> Verdict:
    """Compare the arms' (repeats, samples, classes) probabilities. Balanced accuracy alone decides."""
    maps = [drawn for arm, drawn in probabilities.items() if arm.startswith(SHUFFLED)]
    model, weights = balanced_accuracy(probabilities[MODEL], codes), ClassTarget(codes.max() + 1).weights(codes)
    controls = {SHUFFLED: "KnowsTFM, shuffled graph", NO_GRAPH: "KnowsTFM, no graph"} if maps else {}
    rows = {}
    for arm, title in {MODEL: "KnowsTFM with the graph" if maps else "KnowsTFM", **controls, **BASELINES}.items():
        draws = maps if arm == SHUFFLED else [probabilities[arm]]
        pooled, scores = np.concatenate(draws), [balanced_accuracy(draw, codes) for draw in draws]
        lead = (
            None
            if arm == MODEL
            else difference(model, scores, weights, groups, len(BASELINES) if arm in BASELINES else 1)
        )
        accuracy, auc = (
            score_interval(score(pooled, codes), weights, groups) for score in (balanced_accuracy, roc_auc)
        )
        rows[arm] = Row(title, accuracy, auc, log_loss(pooled, codes, weights, _LEAST_PROBABILITY), lead)
    first = balanced_accuracy(probabilities[MODEL][:1], codes).value
    each_map = [balanced_accuracy(draw, codes).value for draw in maps]
    return Verdict(rows, 1 / (codes.max() + 1), first, permuted, p_value(first, permuted), each_map)


def percent(share: float) -> str:
    return f"{share:.0%}"


def points(change: float) -> str:
    """A difference in percentage points, with its sign."""
    return f"{100 * change:+.1f}".replace("-", "−") if round(change, 3) else "0.0"


def _lead(verdict: Verdict, arm: str) -> Interval:
    lead = verdict.rows[arm].lead
    assert lead is not None
    return lead


def _against(verdict: Verdict, arm: str, name: str, ours: str) -> str:
    lead, score = _lead(verdict, arm), percent(verdict.rows[arm].accuracy.value)
    outcome = {
        "better": f"{ours} wins",
        "worse": f"{ours} loses",
        "tie": f"{ours} ties, to within {100 * TIE_MARGIN:.0f} points",
        UNDECIDED: f"there are {UNDECIDED}",
    }[lead.outcome]
    size = f"{points(lead.value)} points, in an interval of {points(lead.low)} to {points(lead.high)}"
    return f"Against {name} ({score}), {outcome}: {size}."


def _prediction(verdict: Verdict, label: str) -> Answer:
    score, count = verdict.rows[MODEL].accuracy, len(verdict.permuted)
    matched = round(verdict.p * (count + 1)) - 1
    detail = (
        f"On held-out samples the balanced accuracy is {percent(score.value)} (95% interval {percent(score.low)} to "
        f"{percent(score.high)}), where guessing gives {percent(verdict.chance)}. "
        f"{matched or 'None'} of {count} runs on permuted labels did as well (p = {verdict.p:.2g})."
    )
    question = f"Can “{label}” be predicted?"
    named = sorted(verdict.telltales, key=lambda each: each != verdict.culprit)[:_MOST_TELLTALES]
    detail = " ".join([detail, *(_TELLTALES[each.kind].format(each.name, percent(each.score)) for each in named)])
    if (culprit := verdict.culprit) is not None:
        cause = "may be a copy of the label" if culprit.kind == "copy" else "follows the label"
        headline = f"Unclear: “{culprit.name}” {cause}, and alone scores {percent(culprit.score)}."
        return Answer(question, "open", headline, detail)
    if verdict.preselected:
        why = (
            " Many columns differ between the classes by just over one threshold, and hardly any by just under it, as "
            "when they were chosen on these labels. Even noise then scores well. Give all the columns that were "
            "measured: the study selects among them inside each fold."
        )
        return Answer(question, "open", "Unclear: the columns look preselected on these labels.", detail + why)
    if verdict.predictable:
        return Answer(question, "yes", f"Yes, with {percent(score.value)} balanced accuracy.", detail)
    rivals = [(verdict.rows[arm].accuracy, title.lower()) for arm, title in BASELINES.items()]
    found = [(accuracy.value, title) for accuracy, title in rivals if accuracy.low > verdict.chance]
    found += [(each.score, f"“{each.name}” alone") for each in verdict.telltales if each.kind == "marker"]
    if found and max(found)[0] > score.value:
        best, title = max(found)
        return Answer(
            question, "open", f"Probably: {title} scores {percent(best)}, though KnowsTFM fell short.", detail
        )
    if found or verdict.p <= LEVEL or score.low > verdict.chance:
        unsure = " The intervals and the permutation test disagree, so more samples are needed to tell."
        return Answer(question, "open", "Not clearly better than chance.", detail + unsure)
    return Answer(question, "no", "No better than chance in this cohort.", detail)


def _baselines(verdict: Verdict) -> Answer:
    question = "Did a classical baseline do as well?"
    names = {arm: title.lower() for arm, title in BASELINES.items()}
    detail = " ".join(_against(verdict, arm, name, "KnowsTFM") for arm, name in names.items())
    for outcome, tone, headline in [
        ("worse", "no", "Yes, {} did better."),
        ("tie", "open", "Yes, it is a tie with {}."),
        (UNDECIDED, "open", "Too few samples to tell."),
    ]:
        if found := [name for arm, name in names.items() if _lead(verdict, arm).outcome == outcome]:
            return Answer(question, tone, headline.format(" and ".join(found)), detail)
    return Answer(question, "yes", "No, KnowsTFM beat both.", detail)


def _graph(verdict: Verdict) -> Answer:
    question = "Did the knowledge graph beat its shuffled control?"
    if not verdict.maps:
        return Answer(question, "open", _NOT_TESTED, "No graph was given. Add one with --graph.")
    controls = {SHUFFLED: f"{len(verdict.maps)} shuffled maps", NO_GRAPH: "no graph"}
    detail = " ".join(_against(verdict, arm, name, "the real graph") for arm, name in controls.items())
    tone, headline = {
        "better": ("yes", "Yes, the real graph did better."),
        "worse": ("no", "No, the real graph did worse."),
        "tie": ("open", "No, it is a tie."),
        UNDECIDED: ("open", "Too few samples to tell."),
    }[_lead(verdict, SHUFFLED).outcome]
    return Answer(question, tone, headline, detail)
