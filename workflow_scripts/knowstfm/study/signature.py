"""A study's signature: how accuracy grows with its size, and the files of the size that was asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.writing import write_table
from knowstfm.evaluation.intervals import UNDECIDED, Interval
from knowstfm.evaluation.splits import pooled, splits_of
from knowstfm.study.answers import Answer, Metric
from knowstfm.study.design import MODEL, Design
from knowstfm.study.endpoints.base import Plot
from knowstfm.study.folder import SIGNATURE_FILES
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.scoring import Scoring

if TYPE_CHECKING:
    from knowstfm.estimator.signature import Signature

SIZES = (1, 2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class SignatureStudy:
    signature: Signature  # fitted on all samples
    size: int
    scores: dict[int, Interval]  # by size
    losses: dict[int, Interval]  # the whole model's score minus each size's
    whole: Interval
    kept_share: float  # of the signature's features, that a fold's has too, on average
    scoring: Scoring
    noun: str

    @property
    def metric(self) -> Metric:
        return self.scoring.endpoint.metric

    @property
    def answer(self) -> Answer:
        metric, score, loss = self.metric, self.scores[self.size], self.losses[self.size]
        few = f"{self.size} {self.noun}{'s' * (self.size > 1)}"
        tone, headline = {
            "tie": ("yes", "Yes, it does about as well as the whole model"),
            "worse": ("yes", "Yes, it does better than the whole model"),
            "better": ("open", "It does less well than the whole model"),
            UNDECIDED: ("open", "It may do as well as the whole model"),
        }[loss.outcome]
        if score.low <= self.scoring.chance:
            tone, headline = "no", "No, it is not clearly better than chance"
        beside = " beside the covariates" * bool(self.signature.covariates)
        lead = Interval(-loss.value, -loss.high, -loss.low)
        detail = (
            f"A simple formula of {few}{beside} scores {metric.show(score.value)} (95% interval "
            f"{metric.show_range(score)}) on samples that it was not fitted on. "
            f"{metric.compare(lead, 'the whole model')} When the {self.noun}s are chosen from part of the cohort, "
            f"{self.kept_share:.0%} of them are those of the final formula."
        )
        question = f"Is a signature of {few} enough?"
        return Answer(question, tone, f"{headline}, with {metric.phrase(score.value)}.", detail)

    def plot(self) -> Plot:
        from knowstfm.study.figures.signature import accuracy_by_size

        figure = accuracy_by_size(self.scores, self.size, self.whole, self.scoring.chance, self.metric, self.noun)
        caption = (
            f"Each fold chose its own {self.noun}s and weights from its training samples, and was scored on the "
            "others. Bars are 95% intervals. A size that is picked for looking best here will do a little worse on new "
            "samples."
        )
        if self.scoring.batches is not None:
            caption += " The batches' offsets were removed first, so a new batch needs --align."
        return Plot(figure, f"{self.metric.title} against the size of the signature", caption)

    def table(self) -> pd.DataFrame:
        rows = [(size, *vars(score).values(), *vars(self.losses[size]).values()) for size, score in self.scores.items()]
        return pd.DataFrame(rows, columns=["size", self.metric.column, "low", "high", "loss", "loss_low", "loss_high"])


def require_size(cohort: Cohort, size: int) -> None:
    if size > (offered := _offered(cohort)):
        raise ValueError(f"--signature {size} is more than the {offered:,} {cohort.noun}s that it could choose from.")


def study_signature(
    cohort: Cohort, scoring: Scoring, outcomes: Outcomes, design: Design, size: int, folder: Path
) -> SignatureStudy:
    """Score every size on the study's own folds, and write the `SIGNATURE_FILES`."""
    from knowstfm.study.folds import Fitter, Fold

    require_size(cohort, size)
    fitter, endpoint = Fitter.of(cohort, None, design), scoring.endpoint
    whole = fitter.estimator(adaptation="none", class_weight="balanced")
    whole.fit(fitter.features, cohort.y, cohort.measurement, batches=cohort.batches)
    signature = whole.signature(size)
    sizes = sorted({size, *(each for each in SIZES if each <= _offered(cohort))})
    splits = [split for repeat, assigned in enumerate(outcomes.folds) for split in splits_of(assigned, repeat)]
    found, final, shares = [], set(signature.selected_features_) - set(signature.covariates), []
    for split in splits:
        fold = Fold(fitter, split)
        model = fold.fit(scoring, adaptation="none")
        most = len(set(model.selected_features_) - set(signature.covariates))  # a fold may lack a rare flag
        signatures, test = model.signatures([min(each, most) for each in sizes]), _without_batches(model, fold.test)
        for each in signatures:
            each.allow_shift = True  # held-out samples come from the same cohort
        found.append([endpoint.target.predict(each, test, endpoint.values[split.train]) for each in signatures])
        shares.append(len(final.intersection(signatures[sizes.index(size)].selected_features_)) / size)
    predictions = {each: pooled(splits, of_size) for each, of_size in zip(sizes, zip(*found, strict=True), strict=True)}
    study = SignatureStudy(
        signature=signature,
        size=size,
        scores={each: scoring.interval(predicted) for each, predicted in predictions.items()},
        losses={each: scoring.lead(outcomes.predictions[MODEL], [own]) for each, own in predictions.items()},
        whole=scoring.interval(outcomes.predictions[MODEL]),
        kept_share=float(np.mean(shares)),
        scoring=scoring,
        noun=cohort.noun,
    )
    saved, spreadsheet, table = (folder / name for name in SIGNATURE_FILES)
    signature.save(saved)
    signature.to_spreadsheet(spreadsheet)
    write_table(study.table(), table)
    return study


def _offered(cohort: Cohort) -> int:
    return cohort.features.shape[1] - len({*cohort.covariates, *cohort.measurement.covariates})


def _without_batches(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    """As the whole model reads them."""
    fitted = model._table
    if fitted.batches is None:
        return rows
    values = fitted.without_batches(fitted.encoder.transform(rows, fitted.kept))[:, fitted.movable]
    moved = pd.DataFrame(values, rows.index, fitted.columns[fitted.kept[fitted.movable]])
    return pd.concat([moved, rows.drop(columns=moved.columns)], axis=1)
