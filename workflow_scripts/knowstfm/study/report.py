"""Writing a study's report: one offline page, with its tables, figures and subnetwork beside it."""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.writing import write_table
from knowstfm.data.species import are_simulated
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.storage import atomic_path
from knowstfm.study.batches import BatchScores, score_batches
from knowstfm.study.design import BASELINE_FEATURES, Design
from knowstfm.study.enrichment import find_pathways
from knowstfm.study.evidence import Agreement, measure_agreement
from knowstfm.study.figures.features import heat_map, network
from knowstfm.study.figures.overview import components
from knowstfm.study.figures.scores import batch_scores, comparison, permutation
from knowstfm.study.figures.style import styled
from knowstfm.study.folder import FIGURES, PATHWAYS, PCA_FIGURES, SIGNATURE_FILES, record_products
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.overview import Overview, survey
from knowstfm.study.page import embed, render
from knowstfm.study.preselection import look_preselected
from knowstfm.study.questions import NOT_TESTED, answer_questions
from knowstfm.study.ranking import comparable_numbers, leading_count, rank_features, subnetwork
from knowstfm.study.scoring import Scoring, keeps_folds
from knowstfm.study.signature import study_signature
from knowstfm.study.tables import gene_table, out_of_fold_table, score_table
from knowstfm.study.telltales import find_telltales
from knowstfm.study.verdict import Verdict, judge

SHOWN_FEATURES = 25
_PACKAGES = ("knowstfm", "torch", "scikit-learn", "numpy", "pandas", "snakemake")


def write_report(
    folder: Path,
    cohort: Cohort,
    outcomes: Outcomes,
    permuted: np.ndarray,
    design: Design,
    graph: GraphIndex | None,
    sources: list[str],
    horizon: float | None = None,
    signature: int | None = None,
) -> None:
    """`sources` are the user's files. The page is made to be passed on, so it names them without their folders.

    `signature` is the size of one, if it was asked for.
    """
    scoring, agreement = Scoring.of(cohort, horizon), _agreement(cohort)
    endpoint = scoring.endpoint
    measured = cohort.features.drop(columns=list(cohort.covariates)).select_dtypes(np.number)
    verdict = replace(
        judge(outcomes.predictions, scoring, permuted),
        preselected=look_preselected(measured, endpoint.memberships),
        telltales=find_telltales(cohort, scoring, outcomes.folds),
        leak=agreement.leak if agreement else None,
    )
    batches = score_batches(str(cohort.batch_name), outcomes.left_out, scoring) if outcomes.left_out else None
    ranking = rank_features(cohort, endpoint, outcomes, graph)
    links = subnetwork(ranking.head(2 * SHOWN_FEATURES), graph)
    overview = survey(cohort, endpoint)
    enrichment = None if graph is None else find_pathways(cohort, scoring, graph, design.seed)

    write_table(out_of_fold_table(cohort, endpoint, outcomes), folder / "predictions.tsv")
    write_table(gene_table(cohort, ranking, agreement.columns if agreement else None), folder / "genes.tsv")
    write_table(score_table(verdict, batches), folder / "scores.tsv")
    for name in (PATHWAYS, *SIGNATURE_FILES):  # an earlier study's
        (folder / name).unlink(missing_ok=True)
    small = study_signature(cohort, scoring, outcomes, design, signature, folder) if signature else None
    if enrichment:
        write_table(enrichment.pathways, folder / PATHWAYS)
    with atomic_path(folder / "subnetwork.graphml") as scratch:
        nx.write_graphml(links, scratch)
    with styled():
        held_out = endpoint.plots(outcomes.forecasts)
        plots = held_out | ({"signature": small.plot()} if small else {})
        figures = {name: plot.figure for name, plot in plots.items()}
        figures |= _figures(cohort, verdict, batches, ranking, links) | _component_figures(overview)
        figures |= {"evidence": agreement.figure()} if agreement else {}
        pictures = {name: embed(figure, folder / FIGURES[name]) for name, figure in figures.items()}
    for name in FIGURES.keys() - figures.keys():  # an earlier study's
        (folder / FIGURES[name]).unlink(missing_ok=True)

    remark = endpoint.remark(outcomes.forecasts)
    answers = answer_questions(
        verdict,
        cohort.noun,
        remark,
        agreement.summary if agreement else "",
        batches,
        cohort.covariates,
        small.answer if small else None,
    )
    page = render(
        "report.html.jinja",
        agreement=agreement,
        answers=[answer for answer in answers if answer.headline != NOT_TESTED],
        baseline_features=BASELINE_FEATURES,
        batches=batches,
        cohort=cohort,
        coverage=graph and _coverage(cohort, graph),
        design=replace(design, model=Path(design.model).name),
        endpoint=endpoint,
        enrichment=enrichment,
        folds=len(np.unique(outcomes.folds)),
        groups=len(set(cohort.groups)),
        held_out=held_out,
        is_simulated=are_simulated(measured.columns),
        keeps_folds=keeps_folds(scoring, design.folds),
        leading=leading_count(cohort.features.shape[1]),
        network=links,
        outcomes=outcomes,
        overview=overview,
        pca_figures=PCA_FIGURES,
        pictures=pictures,
        plots=plots,
        ranking=ranking.head(SHOWN_FEATURES),
        signature=small,
        sources=[Path(source).name for source in sources],
        verdict=verdict,
        versions={"Python": python_version(), **{package: version(package) for package in _PACKAGES}},
    )
    words = "\n".join(f"{answer.question} {answer.headline}\n  {answer.detail}\n" for answer in answers)
    for name, text in {"verdict.txt": words, "report.html": page}.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    record_products(folder)


def _agreement(cohort: Cohort) -> Agreement | None:
    if not cohort.evidence:
        return None
    from knowstfm.cohort.model import cohort_evidence  # which loads torch, a third of a report's time

    return None if (evidence := cohort_evidence(cohort)) is None else measure_agreement(cohort, evidence)


def _component_figures(overview: Overview) -> dict[str, Figure]:
    if overview.components is None:
        return {}
    outliers = [outlier.position for outlier in overview.outliers]
    return {
        name: components(overview.components, overview.shares, colouring.values, colouring.ends, outliers)
        for name, colouring in zip(PCA_FIGURES, overview.colourings, strict=False)
    }


def _figures(
    cohort: Cohort, verdict: Verdict, batches: BatchScores | None, ranking: pd.DataFrame, links: nx.Graph
) -> dict[str, Figure]:
    endpoint = verdict.scoring.endpoint
    figures = {
        "comparison": comparison(list(verdict.rows.values()), endpoint.metric, verdict.chance),
        "permutation": permutation(verdict.permuted, verdict.first_repeat, endpoint.metric),
    }
    if batches and batches.scored:
        figures["batches"] = batch_scores([*batches.scored, batches.together], endpoint.metric)
    shown = ranking.head(SHOWN_FEATURES).sort_values("direction", kind="stable").index
    if not (numbers := comparable_numbers(cohort, endpoint, shown)).empty:
        figures["heat_map"] = heat_map(numbers, endpoint.bands(), endpoint.name)
    if links.edges:
        figures["subnetwork"] = network(links, endpoint.direction_names)
    return figures


def _coverage(cohort: Cohort, graph: GraphIndex) -> dict[str, Any]:
    direct, groups = graph.relations(cohort.features.columns)
    return {
        "covered": graph.covers(cohort.features.columns).sum(),
        "linked": np.count_nonzero(sum(links.sum(axis=1) for links in (direct, *groups.values()))),
        "direct": direct.nnz // 2,
        "groups": {relation: members.shape[1] for relation, members in groups.items()},
    }
