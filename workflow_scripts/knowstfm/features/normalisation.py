"""Expression values, (samples, genes), on a log scale. Every step works within a sample, and none sees a label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from knowstfm.io.messages import listed

PER_MILLION = 1e6
_ABOVE_MOST_LOGS = 32  # log2 of a count or an array's intensity stays below this
_ABOVE_ANY_LOG = 50  # and qPCR cycles and log2 of a protein's intensity below this
_LEAST_PROTEIN_INTENSITY = 1000


@dataclass(frozen=True)
class Measurement:
    """How a cohort's features were measured. A fitted model keeps it, to treat new samples alike."""

    kind: str  # "genes" or "general"
    scale: str | None = None  # of the genes, in the file: "counts", "linear" or "log"
    identifiers: str | None = None
    covariates: Sequence[str] = ()  # the columns beside the genes, which are never normalised

    @classmethod
    def from_header(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "covariates": tuple(stored.get("covariates", ()))})

    def are_genes(self, columns: Sequence[str] | np.ndarray) -> np.ndarray:
        others = set(self.covariates)
        return np.array([self.kind == "genes" and name not in others for name in columns], bool)


def guess_scale(values: np.ndarray) -> str:
    """One of counts, linear and log. The last stands for any values that are best left as they are."""
    seen = values[np.isfinite(values)]
    if not len(seen) or not (seen > 0).any():
        return "log"
    whole, lowest, typical = (seen % 1 == 0).all(), seen.min(), np.median(seen[seen > 0])
    # One stray value, such as a code of 9999 for a gap, must not decide.
    bottom, top = np.quantile(seen, [0.005, 0.999 if whole else 0.995], method="lower")
    if lowest >= 0 and values.shape[1] > 2 and _sum_to_a_whole(np.nansum(values, axis=1)).all():
        return "counts"
    if top <= _ABOVE_MOST_LOGS:  # shallow counts have a long tail, unlike genotypes, scores and rounded logs
        return "counts" if whole and lowest == 0 and top >= max(10, 5 * typical) else "log"
    if top <= _ABOVE_ANY_LOG and typical > top / 3 and not whole:
        return "log"
    if bottom < 0:  # subtracting a background leaves small negatives, but a signed quantity has large ones
        return "linear" if top > 5 * max(-bottom, typical) else "log"
    # Estimated counts, TPM and FPKM are not whole, but unlike intensities they are often exactly zero.
    if lowest < 0 or zeros_are_gaps(values):
        return "linear"
    return "counts" if whole or (seen == 0).mean() > 0.02 else "linear"


def _sum_to_a_whole(totals: np.ndarray) -> np.ndarray:
    """As proportions and percentages do."""
    return np.isclose(totals, 1, rtol=0.02) | np.isclose(totals, 100, rtol=0.002)


def zeros_are_gaps(values: np.ndarray) -> bool:
    """A mass spectrometer's 0 means "not measured": it stands far below every value that was, logged or not."""
    positive = values[values > 0]
    if not len(positive) or not (values == 0).any() or (values < 0).any():
        return False
    lowest, highest = positive.min(), positive.max()
    are_logs = highest <= _ABOVE_ANY_LOG and (positive % 1 > 0).any()
    return bool(lowest >= (np.log2(_LEAST_PROTEIN_INTENSITY) if are_logs else _LEAST_PROTEIN_INTENSITY))


def to_log_scale(values: np.ndarray, scale: str, ids: Sequence[object]) -> np.ndarray:
    if scale == "log":
        return values
    if scale == "linear":
        return np.log2(values.clip(min=0) + 1)
    if (values < 0).any():
        raise ValueError(
            f"Counts cannot be negative, but the lowest is {np.nanmin(values):g}. Use --scale linear or log."
        )
    depth = np.nansum(values, axis=1, keepdims=True)
    if not depth.all():
        empty = listed(name for name, reads in zip(ids, depth, strict=True) if not reads)
        raise ValueError(f"These samples have no counts at all: {empty}. Remove them.")
    return np.log2(values / depth * PER_MILLION + 1)


def per_million_of(logs: np.ndarray, kept: np.ndarray, total: float | None = None) -> np.ndarray:
    """The `kept` genes of log2(CPM + 1) values, as if no others had been counted.

    They then sum to `total`, or else to what all did, which is under a million where rows of one gene were averaged.
    """
    abundances = np.exp2(logs) - 1
    everything, part = (np.nansum(each, axis=1, keepdims=True) for each in (abundances, abundances[:, kept]))
    return np.log2(abundances[:, kept] * (total or everything) / np.where(part > 0, part, 1) + 1)


def normalised_like(values: np.ndarray, scale: str, training: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The `kept` columns on the scale of `training`, which holds them alone. Each row may be raw or normalised."""
    logs, means = values[:, kept], np.nanmean(training, axis=0)
    totals, is_whole = np.nansum(values, axis=1), ~(values % 1 > 0).any(axis=1)
    looks_raw = (values > _ABOVE_MOST_LOGS).any(axis=1) | is_whole | _sum_to_a_whole(totals)
    rows = np.flatnonzero(looks_raw & (totals > 0) & ~((values < 0).any(axis=1) & (scale == "counts")))
    normalised = to_log_scale(values[rows], scale, rows.tolist())[:, kept]
    if scale == "counts":  # the genes that a row lacks would have had their usual share of its reads
        lacking = np.isnan(normalised) @ (np.exp2(means) - 1) / PER_MILLION
        normalised = np.log2((np.exp2(normalised) - 1) * (1 - lacking[:, None]).clip(min=1e-6) + 1)
    elif np.nanmin(training) >= np.log2(_LEAST_PROTEIN_INTENSITY):
        normalised[normalised == 0] = np.nan
    as_raw, as_given = (np.nansum(np.abs(each - means), axis=1) for each in (normalised, logs[rows]))
    logs[rows[as_raw < as_given]] = normalised[as_raw < as_given]
    return logs
