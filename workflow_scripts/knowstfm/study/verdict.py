"""What a study found: each arm's score, and all that may cast doubt on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowstfm.evaluation.comparisons import LEVEL
from knowstfm.evaluation.intervals import Interval
from knowstfm.evaluation.permutation import p_value, stopping_point
from knowstfm.study.design import (
    COVARIATES_ALONE,
    LINEAR_COVARIATES,
    MODEL,
    NO_EVIDENCE,
    NO_GRAPH,
    SHUFFLED,
    SHUFFLED_EVIDENCE,
)
from knowstfm.study.scoring import Row, Scoring
from knowstfm.study.telltales import Telltale


@dataclass(frozen=True)
class Verdict:
    scoring: Scoring
    rows: dict[str, Row]
    first_repeat: float  # the score that the permutations are compared with, for they too are one repeat each
    permuted: np.ndarray  # up to their stopping point
    preselected: bool = False
    telltales: Sequence[Telltale] = ()
    leak: str | None = None  # why the evidence seems to come from these very samples

    @property
    def chance(self) -> float:
        return self.scoring.chance

    @property
    def p(self) -> float:
        return p_value(self.first_repeat, self.permuted)

    @property
    def stopped_early(self) -> bool:
        """Whether the permutations ended because `ENOUGH_AS_GOOD` of them had scored as well as the real labels."""
        return stopping_point(self.first_repeat, self.permuted) is not None

    @property
    def culprit(self) -> Telltale | None:
        """A column that would explain the score without any biology."""
        score = self.rows[MODEL].score
        for each in self.telltales:
            if each.kind == "copy" or (each.kind == "handling" and each.score >= score.low > self.chance):
                return each
        return None

    @property
    def in_doubt(self) -> bool:
        return self.preselected or self.culprit is not None or self.leak is not None

    @property
    def predictable(self) -> bool:
        return self.p <= LEVEL and self.rows[MODEL].score.low > self.chance and not self.in_doubt

    def lead(self, arm: str) -> Interval:
        lead = self.rows[arm].lead
        assert lead is not None
        return lead


def judge(predictions: dict[str, np.ndarray], scoring: Scoring, permuted: np.ndarray) -> Verdict:
    """Compare the arms' (repeats, samples, ...) predictions. The endpoint's metric alone decides."""
    endpoint, ours, rows = scoring.endpoint, predictions[MODEL], {}
    for arm, title in _titles(predictions, endpoint.baselines).items():
        draws = [drawn for name, drawn in predictions.items() if name.partition("-")[0] == arm]
        if draws:
            comparisons = len(endpoint.baselines) if arm in endpoint.baselines else 1
            rows[arm] = Row(
                title=title,
                score=scoring.interval(np.concatenate(draws)),
                lead=None if arm == MODEL else scoring.lead(ours, draws, comparisons),
                others=endpoint.other_scores(np.concatenate(draws), scoring.groups),
                draws=[scoring.estimate(drawn).value for drawn in draws if arm in (SHUFFLED, SHUFFLED_EVIDENCE)],
            )
    first_repeat = scoring.estimate(ours[:1]).value
    return Verdict(scoring, rows, first_repeat, permuted[: stopping_point(first_repeat, permuted)])


def _titles(predictions: dict[str, np.ndarray], baselines: dict[str, str]) -> dict[str, str]:
    given = " and ".join(
        name for arm, name in {NO_GRAPH: "graph", NO_EVIDENCE: "evidence"}.items() if arm in predictions
    )
    return {
        MODEL: f"KnowsTFM with the {given}" if given else "KnowsTFM",
        SHUFFLED_EVIDENCE: "KnowsTFM, shuffled evidence",
        NO_EVIDENCE: "KnowsTFM, no evidence",
        SHUFFLED: "KnowsTFM, shuffled graph",
        NO_GRAPH: "KnowsTFM, no graph",
        **baselines,
        COVARIATES_ALONE: "KnowsTFM, covariates alone",
        LINEAR_COVARIATES: f"{next(iter(baselines.values()))}, covariates alone",
    }
