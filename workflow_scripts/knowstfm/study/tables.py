"""The tables that stand beside a study's report."""

from typing import Any

import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.intervals import Interval
from knowstfm.study.batches import BatchScores
from knowstfm.study.endpoints import Endpoint
from knowstfm.study.evidence_export import passed_on
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.verdict import Verdict


def out_of_fold_table(cohort: Cohort, endpoint: Endpoint, outcomes: Outcomes) -> pd.DataFrame:
    """A row per sample and repeat, from which every score of the model can be computed again."""
    known = {"group": cohort.groups if cohort.group_name else None, "batch": cohort.batches}
    known = {name: values for name, values in known.items() if values}
    return pd.concat(
        endpoint.table(cohort.features.index, forecasts).assign(**known, repeat=repeat, fold=folds + 1)
        for repeat, (forecasts, folds) in enumerate(zip(outcomes.forecasts, outcomes.folds, strict=True), 1)
    )


def gene_table(cohort: Cohort, ranking: pd.DataFrame, agreement: pd.DataFrame | None) -> pd.DataFrame:
    """The ranking, with what another study reads as evidence, and what this one's evidence said of each gene."""
    table = ranking.join(passed_on(cohort))
    return (table if agreement is None else table.join(agreement)).rename_axis(cohort.noun).reset_index()


def score_table(verdict: Verdict, batches: BatchScores | None) -> pd.DataFrame:
    """A row per arm, and then one for each batch that was left out."""
    column, records = verdict.scoring.endpoint.metric.column, []
    for row in verdict.rows.values():
        record = {"model": row.title, **_ends(column, row.score)}
        for metric, score in row.others.items():
            record |= _ends(metric.column, score) if isinstance(score, Interval) else {metric.column: score}
        records.append(record | _ends("lead", row.lead) | {"outcome": row.lead and row.lead.outcome})
    for batch in batches.scored if batches else []:
        records.append({"model": records[0]["model"], **_ends(column, batch.score), "batch_left_out": batch.name})
    return pd.DataFrame(records)


def _ends(name: str, interval: Interval | None) -> dict[str, Any]:
    ends = (interval.value, interval.low, interval.high) if interval else (None,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
