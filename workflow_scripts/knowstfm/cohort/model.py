"""The estimator that suits a cohort."""

from typing import TYPE_CHECKING, Any

from knowstfm import estimator
from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.outcome import CLASSES, CONTINUOUS, SURVIVAL
from knowstfm.estimator.base import KnowsTFMEstimator

if TYPE_CHECKING:
    from knowstfm.evidence.sources import Evidence


def build_estimator(cohort: Cohort, **settings: Any) -> KnowsTFMEstimator:
    """Unfitted, for the cohort's endpoint. It has the cohort's covariates and evidence, unless `settings` differ."""
    kinds = {CLASSES: "KnowsTFMClassifier", CONTINUOUS: "KnowsTFMRegressor", SURVIVAL: "KnowsTFMSurvival"}
    if cohort.endpoint != CLASSES:
        settings.pop("class_weight", None)
    if cohort.evidence and "evidence" not in settings:
        settings["evidence"] = cohort_evidence(cohort)
    if covariates := [*dict.fromkeys([*cohort.covariates, *cohort.measurement.covariates])]:
        settings.setdefault("covariates", covariates)
    return getattr(estimator, kinds[cohort.endpoint])(**settings)


def cohort_evidence(cohort: Cohort) -> "Evidence | None":
    """What --evidence names, with its genes resolved as the cohort's were."""
    if not cohort.evidence:
        return None
    from knowstfm.evidence.sources import load_evidence

    given = {name.removeprefix("evidence_"): value for name, value in cohort.evidence.items() if value}
    return load_evidence(list(given.pop("evidence")), **given)


def describe_evidence(cohort: Cohort) -> list[str]:
    """What was read from it, and how much of that matches. Evidence that matches nothing is refused."""
    evidence = cohort_evidence(cohort)
    return [] if evidence is None else evidence.describe(list(cohort.features), cohort.classes or None)
