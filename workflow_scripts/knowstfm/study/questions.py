"""The study's questions, answered in plain words."""

from collections.abc import Sequence
from dataclasses import replace

from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.evaluation.intervals import UNDECIDED
from knowstfm.evaluation.permutation import ENOUGH_AS_GOOD
from knowstfm.study.answers import Answer, capitalised, joined
from knowstfm.study.batches import BatchScores
from knowstfm.study.design import (
    COVARIATES_ALONE,
    LINEAR_COVARIATES,
    MODEL,
    NO_EVIDENCE,
    NO_GRAPH,
    SHUFFLED,
    SHUFFLED_EVIDENCE,
)
from knowstfm.study.verdict import Verdict

NOT_TESTED = "Not tested."
_NOT_JUDGED = "Not judged, because the first answer puts all scores in doubt."
_NOT_CLEAR = "Not clearly, because the outcome was not shown to be predictable."
_TOO_FEW = ("open", "Too few samples to tell.")
_MOST_TELLTALES = 3  # that a verdict names
_MOST_COVARIATES = 4  # that a question names
_TELLTALES = {
    "copy": "The feature “{}” alone scores {}. It may be the label under another name, or follow from it: if so, leave "
    "it out with --drop.",
    "marker": "The feature “{}” alone scores {}. Check that it would be known before the outcome is.",
    "handling": "The column “{}” alone scores {}, so samples with different outcomes were handled differently, and the "
    "model may have learnt that. Only samples that were handled alike can tell: name that column with --batch.",
    "sheet": "The sheet's column “{}”, which the model did not see, predicts the outcome by itself and scores {}. If "
    "it describes how samples were collected or handled, the model may have learnt that instead of biology.",
}


def answer_questions(
    verdict: Verdict,
    noun: str = "gene",
    remark: str = "",
    agreement: str = "",
    batches: BatchScores | None = None,
    covariates: Sequence[str] = (),
    signature: Answer | None = None,
) -> list[Answer]:
    """`remark` is the endpoint's on the forecasts, and `agreement` says how the cohort agrees with the evidence."""
    gains = [
        *([batches.answer(verdict.scoring.endpoint.metric)] if batches else []),
        *([_covariates(verdict, noun, covariates)] if COVARIATES_ALONE in verdict.rows else []),
        *([_evidence(verdict, agreement)] if NO_EVIDENCE in verdict.rows else []),
        *([signature] if signature else []),
    ]
    if not verdict.predictable:  # each question has its own chance of a false "Yes", and these presume the first
        gains = [replace(each, tone="open", headline=_NOT_CLEAR) if "Yes" in each.headline else each for each in gains]
    others = [*gains, answer_baselines(verdict), _graph(verdict)]
    if verdict.in_doubt:
        others = [
            each if each.headline == NOT_TESTED else replace(each, tone="open", headline=_NOT_JUDGED) for each in others
        ]
    return [_prediction(verdict, remark), *others]


def _prediction(verdict: Verdict, remark: str) -> Answer:
    endpoint, score = verdict.scoring.endpoint, verdict.rows[MODEL].score
    metric = endpoint.metric
    within = " within batches" * (verdict.scoring.batches is not None)
    named = sorted(verdict.telltales, key=lambda each: each != verdict.culprit)[:_MOST_TELLTALES]
    sentences = [
        f"On samples that the model was not trained on, the {metric.name}{within} is {metric.show(score.value)} "
        f"(95% interval {metric.show_range(score)}), where guessing gives {metric.show(verdict.chance)}.",
        _luck(verdict),
        remark,
        *(_TELLTALES[each.kind].format(each.name, metric.show(each.score)) for each in named),
    ]

    def answer(tone: str, headline: str, reason: str = "") -> Answer:
        detail = " ".join(filter(None, [*sentences, reason]))
        return Answer(f"Can {endpoint.subject} be predicted?", tone, headline, detail)

    if (culprit := verdict.culprit) is not None:
        cause = "may be a copy of the label" if culprit.kind == "copy" else "follows the label"
        return answer("open", f"Unclear: “{culprit.name}” {cause}, and alone scores {metric.show(culprit.score)}.")
    if verdict.preselected:
        why = (
            "The table seems to hold only columns that passed a test against these same labels, such as a list of "
            "differentially expressed genes. Even noise scores well after such a filter. Run the study again on all "
            "the columns that were measured."
        )
        return answer("open", "Unclear: the columns look preselected on these labels.", why)
    if verdict.leak is not None:
        return answer("open", "Unclear: the evidence seems to come from these very samples.", verdict.leak)
    if verdict.predictable:
        source = ", using the covariates too" * (COVARIATES_ALONE in verdict.rows)
        return answer("yes", f"Yes, with {metric.phrase(score.value)}{within}{source}.")
    names = _baseline_names(verdict) | _covariate_models(verdict)
    rivals = [(verdict.rows[arm].score, name) for arm, name in names.items() if arm in verdict.rows]
    found = [(rival.value, name) for rival, name in rivals if rival.low > verdict.chance]
    found += [(each.score, f"“{each.name}” alone") for each in verdict.telltales if each.kind == "marker"]
    if found and max(found)[0] > score.value:
        best, name = max(found)
        return answer("open", f"Probably: {name} scores {metric.show(best)}, though KnowsTFM fell short.")
    if found or verdict.p <= LEVEL or score.low > verdict.chance:
        unsure = "There are signs of a signal, but they do not all agree, so more samples are needed to tell."
        return answer("open", f"Not clearly better than chance{within}.", unsure)
    return answer("no", f"No better than chance{within or ' in this cohort'}.")


def _luck(verdict: Verdict) -> str:
    count, p = len(verdict.permuted), f"p = {verdict.p:.2g}"
    if verdict.stopped_early:
        return f"With the outcomes shuffled, {ENOUGH_AS_GOOD} of the first {count} runs did as well by luck ({p})."
    matched = round(verdict.p * (count + 1)) - 1
    return f"With the outcomes shuffled, {matched or 'none'} of {count:,} runs did as well ({p})."


def answer_baselines(verdict: Verdict, ours: str = "KnowsTFM") -> Answer:
    question, names = "Did a standard method do as well?", _baseline_names(verdict)
    detail = against(verdict, names, ours)
    beaten = " and ".join(name for arm, name in names.items() if verdict.lead(arm).outcome == "better")
    for outcome, tone, headline in [
        ("worse", "no", "Yes, {} did better."),
        ("tie", "open", "Yes, it is a tie with {}."),
        (UNDECIDED, "open", f"Perhaps {{}}, but {ours} beat {beaten}.") if beaten else (UNDECIDED, *_TOO_FEW),
    ]:
        if found := [name for arm, name in names.items() if verdict.lead(arm).outcome == outcome]:
            return Answer(question, tone, headline.format(" and ".join(found)), detail)
    return Answer(question, "yes", f"No, {ours} beat {'both' if len(names) > 1 else beaten}.", detail)


def _covariates(verdict: Verdict, noun: str, covariates: Sequence[str]) -> Answer:
    metric, models = verdict.scoring.endpoint.metric, _covariate_models(verdict)
    # The gain is that over the better model, at each end of the interval too.
    low, gain, high = (min(getattr(verdict.lead(arm), end) for arm in models) for end in ("low", "value", "high"))
    size, most = (f"{metric.show_change(each).lstrip('+')}{metric.unit}" for each in (gain, high))
    tone, headline = {
        "better": ("yes", f"Yes, they add {size} to the {metric.name}."),
        "worse": ("no", "No, the covariates alone did better."),
        "tie": (
            "open",
            f"{'Yes, but' if low > 0 else 'No,'} they add less than {metric.tie_margin} to the {metric.name}.",
        ),
        UNDECIDED: ("open", f"Too few samples to tell. They add at most {most} to the {metric.name}."),
    }[_against_all(verdict, models)]
    named = joined(covariates) if 0 < len(covariates) <= _MOST_COVARIATES else "the covariates"
    detail = against(verdict, models, f"the model with the {noun}s")
    return Answer(f"Do the {noun}s add anything to {named}?", tone, headline, detail)


def _evidence(verdict: Verdict, agreement: str) -> Answer:
    shuffles = len(verdict.rows[SHUFFLED_EVIDENCE].draws)
    controls = {
        NO_EVIDENCE: "the model without it",
        SHUFFLED_EVIDENCE: f"the mean of {shuffles} models that got it with the gene names shuffled",
    }
    tone, headline = {
        "better": ("yes", "Yes, it beat both no evidence and shuffled evidence."),
        "worse": ("no", "No, the model did worse with it."),
        "tie": ("open", "No, it is a tie."),
        UNDECIDED: _TOO_FEW,
    }[_against_all(verdict, controls)]
    detail = f"{against(verdict, controls, 'the model with the evidence from earlier studies')} {agreement}".strip()
    return Answer("Did the evidence help?", tone, headline, detail)


def _graph(verdict: Verdict) -> Answer:
    question = "Did the knowledge graph do better than a shuffled one?"
    if SHUFFLED not in verdict.rows:
        return Answer(question, "open", NOT_TESTED, "No graph was given. Add one with --graph.")
    controls = {
        SHUFFLED: f"the mean of {len(verdict.rows[SHUFFLED].draws)} shuffled graphs",
        NO_GRAPH: "the model without a graph",
    }
    tone, headline = {
        "better": ("yes", "Yes, the real graph did better."),
        "worse": ("no", "No, the real graph did worse."),
        "tie": ("open", "No, it is a tie."),
        UNDECIDED: _TOO_FEW,
    }[verdict.lead(SHUFFLED).outcome]
    return Answer(question, tone, headline, against(verdict, controls, "the model with the real graph"))


def _baseline_names(verdict: Verdict) -> dict[str, str]:
    return {arm: title[0].lower() + title[1:] for arm, title in verdict.scoring.endpoint.baselines.items()}


def _covariate_models(verdict: Verdict) -> dict[str, str]:
    linear = next(iter(_baseline_names(verdict).values()))
    return {
        COVARIATES_ALONE: "KnowsTFM on the covariates alone",
        LINEAR_COVARIATES: f"{linear} on the covariates alone",
    }


def _against_all(verdict: Verdict, rivals: dict[str, str]) -> str:
    """The least favourable outcome. A win has to be over each rival, so it needs no correction for their number."""
    return min((verdict.lead(arm).outcome for arm in rivals), key=["worse", "tie", UNDECIDED, "better"].index)


def against(verdict: Verdict, rivals: dict[str, str], ours: str) -> str:
    """Our score, and a sentence on its lead over each rival. `ours` and the rivals' names can stand in a sentence."""
    metric = verdict.scoring.endpoint.metric
    leads = [metric.compare(verdict.lead(arm), name) for arm, name in rivals.items()]
    return " ".join([f"{capitalised(ours)} scores {metric.show(verdict.rows[MODEL].score.value)}.", *leads])
