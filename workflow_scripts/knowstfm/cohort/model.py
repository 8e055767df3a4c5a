"""The estimator that suits a cohort."""

from typing import Any

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.outcome import CLASSES
from knowstfm.estimator import ESTIMATORS, Model
from knowstfm.evidence.sources import Evidence, load_evidence


def build_estimator(cohort: Cohort, **settings: Any) -> Model:
    """Unfitted, for the cohort's endpoint. It has the cohort's covariates and evidence, unless `settings` differ."""
    if cohort.endpoint != CLASSES:
        settings.pop("class_weight", None)
    if cohort.evidence and "evidence" not in settings:
        settings["evidence"] = cohort_evidence(cohort)
    if covariates := [*dict.fromkeys([*cohort.covariates, *cohort.measurement.covariates])]:
        settings.setdefault("covariates", covariates)
    return ESTIMATORS[cohort.endpoint](**settings)


def cohort_evidence(cohort: Cohort) -> Evidence | None:
    """What --evidence names, with its genes resolved as the cohort's were."""
    if not cohort.evidence:
        return None
    given = {name.removeprefix("evidence_"): value for name, value in cohort.evidence.items() if value}
    return load_evidence(list(given.pop("evidence")), **given)


def describe_evidence(cohort: Cohort) -> list[str]:
    """What was read from it, and how much of that matches. Evidence that matches nothing is refused."""
    evidence = cohort_evidence(cohort)
    return [] if evidence is None else evidence.describe(list(cohort.features), cohort.classes or None)
