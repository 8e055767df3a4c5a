"""The columns that make a study's genes.tsv the evidence of a later study."""

import hashlib

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.evidence.result import CLASS_EFFECT, ENDPOINT_EFFECT, FINGERPRINT, FINGERPRINT_PREFIX, FORMAT_VERSION
from knowstfm.study.endpoints import endpoint_of
from knowstfm.study.evidence_leak import LinearFit
from knowstfm.study.ranking import comparable_numbers

_DECIMALS = 3  # of the values that are hashed, so that the last bits of a logarithm do not count


def passed_on(cohort: Cohort) -> pd.DataFrame:
    """By gene: its effect in each class, or on the outcome, and the cohort's fingerprint."""
    numbers = cohort.features.select_dtypes(np.number)
    effects = fit_cohort(cohort, numbers).effects
    if cohort.classes:
        table = pd.DataFrame(effects.T, numbers.columns, [CLASS_EFFECT + name for name in cohort.classes])
    else:
        outcome = "risk" if cohort.event_name else cohort.label_name
        table = pd.DataFrame({ENDPOINT_EFFECT + outcome: effects[1]}, numbers.columns)
    return table.round(4).reindex(cohort.features.columns).assign(**{FINGERPRINT: fingerprint(cohort)})


def fit_cohort(cohort: Cohort, numbers: pd.DataFrame, across_batches: bool = False) -> LinearFit:
    """Of some of its columns. The batches' offsets are removed first, unless the fit is to be `across_batches`."""
    if not across_batches:
        numbers = comparable_numbers(cohort, endpoint_of(cohort), numbers.columns).reindex(columns=numbers.columns)
    return LinearFit.of(numbers.to_numpy(float), cohort.target.memberships_of(cohort.values))


def fingerprint(cohort: Cohort) -> str:
    """One hash of all the samples' values, whatever their order, names, labels and covariates.

    Nobody can test it against one patient's profile, as they could a hash for each sample.
    """
    beside = [*cohort.covariates, *cohort.measurement.covariates]
    values = cohort.features.drop(columns=beside, errors="ignore").select_dtypes(np.number).to_numpy(float)
    rows = np.sort(np.nan_to_num(values).round(_DECIMALS) + 0.0, axis=1)  # adding 0 turns -0.0 into 0.0
    samples = sorted(hashlib.sha256(row.astype("<f8").tobytes()).digest() for row in rows)
    return f"{FINGERPRINT_PREFIX}{FORMAT_VERSION}-{hashlib.sha256(b''.join(samples)).hexdigest()[:16]}"
