"""What a reviewer asks of a validation, answered in plain words."""

from typing import cast

import numpy as np

from knowstfm.evaluation.intervals import UNDECIDED, Interval
from knowstfm.study.answers import MOST_LISTED, Answer, joined, percent, quantity
from knowstfm.study.design import LINEAR_COVARIATES, MODEL
from knowstfm.study.endpoints.classes import ROC_AUC, ClassEndpoint
from knowstfm.study.endpoints.continuous import CORRELATION, COVERAGE, ContinuousEndpoint
from knowstfm.study.endpoints.survival import SurvivalEndpoint
from knowstfm.study.questions import against, answer_baselines
from knowstfm.study.survival_summaries import survival_at
from knowstfm.study.validation.scores import Validation

_HONEST_WITHIN = 0.1  # a stated probability passes if what was observed is surely this near
_COVERAGE_WITHIN = 0.05  # the same for an interval, whose misses double within 10 points
_ADAPTED = (
    "To correct for another lab or platform, the model looked at the values of all the new samples together. It saw "
    "none of the outcomes that it is scored on."
)
_SURE_CORRELATION = 2  # standard errors of Fisher's z


def answer_questions(validation: Validation) -> list[Answer]:
    answers = [_holds(validation) if validation.has_contrast else _one_class(validation)]
    if validation.has_contrast:  # on one class, a model that always gives it would win
        ours = "the signature" if validation.is_signature else "KnowsTFM"
        answers += [answer_baselines(validation.verdict, ours), _honesty(validation)]
        answers += [_covariates(validation)] if LINEAR_COVARIATES in validation.rows else []
    return [*answers, _independence(validation), _adaptation(validation)]


def class_shares(validation: Validation) -> list[tuple[str, int, int, Interval]]:
    """For each class that the cohort has: its name, its samples, how many were recognised, and their share."""
    endpoint = validation.endpoint
    if not isinstance(endpoint, ClassEndpoint):
        return []
    hits = validation.forecasts.argmax(axis=1) == endpoint.values
    return [
        (name, int(members.sum()), int(hits[members].sum()), validation.share(hits, members))
        for code, name in enumerate(endpoint.classes)
        if (members := endpoint.values == code).any()
    ]


def _holds(validation: Validation) -> Answer:
    endpoint, row, chance = validation.endpoint, validation.rows[MODEL], validation.chance
    metric, score, auc = endpoint.metric, row.score, row.others.get(ROC_AUC)
    is_number = isinstance(endpoint, ContinuousEndpoint)
    naive = "giving every sample this cohort's mean" if is_number else "guessing"
    sentences = [
        f"On {len(validation.ids):,} new samples the {metric.name} is {metric.show(score.value)} (95% interval "
        f"{metric.show_range(score)}), where {naive} scores {metric.show(chance)}.",
        f"The ROC AUC is {ROC_AUC.show(auc.value)} ({ROC_AUC.show_range(auc)})." if isinstance(auc, Interval) else "",
        endpoint.remark(validation.forecasts[None]),
        *_about_classes(validation),
    ]

    def answer(tone: str, headline: str, reason: str = "") -> Answer:
        detail = " ".join(filter(None, [*sentences, reason]))
        return Answer(f"Does the model predict {endpoint.subject} in this cohort?", tone, headline, detail)

    if score.low > chance:
        return answer("yes", f"Yes, with {metric.phrase(score.value)}.")
    if isinstance(auc, Interval) and auc.low > 0.5:
        advice = "If too many samples get one class, a few labelled controls (--controls) can move the cut-off."
        return answer("open", "It ranks the samples better than chance, but its calls are not clearly right.", advice)
    if is_number:
        sentences.append(
            f"The predictions average {quantity(validation.forecasts[:, 0].mean())} and the values "
            f"{quantity(endpoint.values.mean())}, with a correlation of {CORRELATION.show(_correlation(validation))}."
        )
        if _correlation(validation) > np.tanh(_SURE_CORRELATION / np.sqrt(max(len(set(validation.groups)) - 3, 1))):
            advice = "If the averages lie far apart, check the label's unit, or give a few --controls."
            return answer(
                "open", "It ranks the samples better than chance, but does not clearly beat the mean.", advice
            )
    elif score.high < chance:
        check = "which value is the event (--event-value)" if auc is None else "the classes' names (--class-names)"
        return answer("no", "No, it does worse than chance.", f"Check {check}, and that the sheet suits the data.")
    if score.value > chance:
        return answer("open", "Not clearly better than chance.", "More samples are needed to tell.")
    return answer("no", "No better than chance in this cohort.")


def _correlation(validation: Validation) -> float:
    return cast(float, validation.rows[MODEL].others[CORRELATION])


def _about_classes(validation: Validation) -> list[str]:
    if not isinstance(validation.endpoint, ClassEndpoint):
        return []
    shares = class_shares(validation)
    counts = [f"{hits:,} of {size:,} “{name}”" for name, size, hits, _ in shares]
    absent = [f"“{name}”" for name in validation.endpoint.classes if name not in [each[0] for each in shares]]
    others = [f"{size:,} “{name}”" for name, size in validation.other_classes.items()]
    return [
        f"It recognises {joined(counts)}." * (1 < len(counts) <= MOST_LISTED),
        f"The cohort has no {joined(absent)}, so nothing is known of that here." if absent else "",
        f"Not scored, because the model has no such class: {joined(others)}." if others else "",
    ]


def _one_class(validation: Validation) -> Answer:
    name, size, hits, share = class_shares(validation)[0]
    detail = [
        f"{hits:,} of the {size:,} new samples were called “{name}” (95% interval {percent(share.low)} to "
        f"{percent(share.high)}). A model that always said so would score 100%, so this cannot show that it tells the "
        "classes apart.",
        *_about_classes(validation),
    ]
    return Answer(
        f"Does the model predict {validation.endpoint.subject} in this cohort?",
        "open",
        f"The cohort has only “{name}”, and the model recognises {percent(share.value)} of it.",
        " ".join(filter(None, detail)),
    )


def _honesty(validation: Validation) -> Answer:
    """What the model stated, against what was observed."""
    endpoint, forecasts, everyone = validation.endpoint, validation.forecasts, np.ones(len(validation.ids), bool)
    if isinstance(endpoint, SurvivalEndpoint):
        question, stated = "Are its survival probabilities right on average?", forecasts[:, 1].mean()
        if (curve := survival_at(endpoint.values, endpoint.calibration_time)) is None:
            return Answer(question, "open", "The follow-up is too short to tell.", "Give an earlier --horizon.")
        observed = Interval(*curve[["survival", "low", "high"]])
        words = f"It expected {{}} to be free of the event at time {quantity(endpoint.calibration_time)}, and {{}} were"
        too_high, too_low = "No, they are too hopeful.", "No, they are too gloomy."
    elif isinstance(endpoint, ContinuousEndpoint):
        question, stated = "Can its intervals be trusted?", COVERAGE
        observed = validation.share(
            (forecasts[:, 1] <= endpoint.values) & (endpoint.values <= forecasts[:, 2]), everyone
        )
        words = "They should hold {} of the values, and they hold {}"
        too_high, too_low = "No, they miss too often.", "They are wider than they need be."
    else:
        weights = endpoint.target.weights(endpoint.values)
        question, stated = "Can its probabilities be trusted?", weights @ forecasts.max(axis=1)
        observed = validation.rows[MODEL].score
        words = "On average it was {} sure of its calls, and {} of them were right, with each class counting equally"
        too_high, too_low = "No, it is too sure of itself.", "It is less sure than it could be."
    detail = (
        f"{words.format(percent(stated), percent(observed.value))} (95% interval {percent(observed.low)} to "
        f"{percent(observed.high)})."
    )
    if stated > observed.high:
        return Answer(question, "no", too_high, detail)
    if stated < observed.low:
        return Answer(question, "no" if isinstance(endpoint, SurvivalEndpoint) else "open", too_low, detail)
    margin = _COVERAGE_WITHIN if isinstance(endpoint, ContinuousEndpoint) else _HONEST_WITHIN
    if max(stated - observed.low, observed.high - stated) <= margin:
        return Answer(question, "yes", f"Yes, to within {100 * margin:.0f} points on average.", detail)
    return Answer(question, "open", "No clear error, but too few samples to be sure.", detail)


def _covariates(validation: Validation) -> Answer:
    verdict, metric = validation.verdict, validation.endpoint.metric
    lead = verdict.lead(LINEAR_COVARIATES)
    tone, headline = {
        "better": ("yes", f"Yes, they add {metric.show_change(lead.value).lstrip('+')}{metric.unit}."),
        "worse": ("no", "No, the covariates alone did better."),
        "tie": ("no", f"No, they add less than {metric.tie_margin}."),
        UNDECIDED: ("open", "Too few samples to tell."),
    }[lead.outcome]
    rival = {LINEAR_COVARIATES: "a linear model of the covariates alone"}
    detail = against(verdict, rival, f"the model with the {validation.noun}s")
    return Answer(f"Do the {validation.noun}s add to the covariates here?", tone, headline, detail)


def _independence(validation: Validation) -> Answer:
    question, seen = "Were any of these samples in training?", validation.seen
    limit = "Another sample of the same patient, or one measured anew, may go unnoticed."
    if seen is None:
        why = "A model stores no sample ids, and with so few columns, different patients can have the same values."
        return Answer(question, "open", "That cannot be told from their values.", f"{why} Compare the ids yourself.")
    if seen:
        headline = f"Yes, {len(seen):,}, which {'was' if len(seen) == 1 else 'were'} left out."
        named = joined([f"“{name}”" for name in seen])
        return Answer(question, "open", headline, f"The values of {named} match those of training samples. {limit}")
    detail = f"No sample matches any of the {validation.trained_on:,} training samples, even after rescaling. {limit}"
    return Answer(question, "yes", "None was found.", detail)


def _adaptation(validation: Validation) -> Answer:
    (shared, used), controls = validation.columns, len(validation.controls)
    lacking = [f"“{name}”" for name in validation.absent_covariates]
    sentences = [
        f"The cohort has {'all' if shared == used else f'{shared:,} of'} the {used:,} features that the model uses.",
        f"It lacks the covariate{'s' * (len(lacking) > 1)} {joined(lacking)} (--samples)." * bool(lacking),
        _ADAPTED * validation.is_adapted,
        f"It was told the outcome of {controls:,} unscored control{'s' * (controls > 1)}." * bool(controls),
    ]
    headline = "Yes, to the cohort as a whole." if validation.is_adapted else "No, each sample was predicted by itself."
    return Answer("Was the model adapted to this cohort?", "open", headline, " ".join(filter(None, sentences)))
