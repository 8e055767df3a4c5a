"""The score of each batch when it is left out, and predicted from the others as a new cohort."""

from dataclasses import dataclass

import numpy as np

from knowstfm.evaluation.intervals import UNDECIDED, Interval
from knowstfm.io.messages import listed
from knowstfm.study.answers import Answer, Metric
from knowstfm.study.outcomes import LeftOut
from knowstfm.study.scoring import Scoring


@dataclass(frozen=True)
class BatchScore:
    name: str
    samples: int
    score: Interval | None
    chance: float | None = None
    reason: str = ""  # why there is no score


@dataclass(frozen=True)
class BatchScores:
    column: str
    each: list[BatchScore]
    together: BatchScore  # of those that have a score

    @property
    def scored(self) -> list[BatchScore]:
        return [batch for batch in self.each if batch.score is not None]

    def answer(self, metric: Metric) -> Answer:
        question = "Does it hold in a batch that was left out?"
        score, chance = self.together.score, self.together.chance
        if score is None or chance is None:
            reasons = " ".join(f"“{batch.name}”: {batch.reason}" for batch in self.each[:3])
            return Answer(question, "open", "No batch could be scored from the others.", reasons)
        values = sorted(batch.score.value for batch in self.each if batch.score is not None)
        spread = f" The single batches score {metric.show(values[0])} to {metric.show(values[-1])}." * (len(values) > 1)
        unscored = [batch.name for batch in self.each if batch.score is None]
        detail = (
            f"Each “{self.column}” in turn was predicted by a model that was trained on the others only. "
            f"The {metric.name} is then {metric.show(score.value)} "
            f"(95% interval {metric.show_range(score)}), where guessing gives {metric.show(chance)}.{spread}"
            + (f" No score could be given to {listed(unscored)}." if unscored else "")
        )
        if score.low > chance:
            return Answer(question, "yes", f"Yes, with {metric.phrase(score.value)}.", detail)
        if Interval(score.value - chance, score.low - chance, score.high - chance).outcome == UNDECIDED:
            return Answer(question, "open", "Too few samples to tell.", detail)
        return Answer(question, "no", "No, it is no better than chance there.", detail)


def score_batches(column: str, left_out: LeftOut, scoring: Scoring) -> BatchScores:
    assert scoring.batches is not None

    def score(name: str, members: np.ndarray, cross_validated: bool) -> BatchScore:
        if not members.any() or (reason := left_out.reasons[members][0]):
            return BatchScore(name, int(members.sum()), None, reason=str(reason) if members.any() else "")
        own = scoring.among(members)
        interval = own.interval(left_out.predictions[None, members], cross_validated)
        return BatchScore(name, int(members.sum()), interval, own.chance)

    each = [score(str(name), scoring.batches == name, False) for name in np.unique(scoring.batches)]
    # Together, the batches have helped to predict one another, as folds do.
    return BatchScores(column, each, score("All together", left_out.reasons == "", True))
