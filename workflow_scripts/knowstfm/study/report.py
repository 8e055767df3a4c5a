"""Writing a study's report: one offline page, with its tables, figures and subnetwork beside it."""

import base64
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import matplotlib as mpl
import networkx as nx
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.writing import prediction_table, write_table
from knowstfm.evaluation.intervals import TIE_MARGIN
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.storage import atomic_path
from knowstfm.study import figures
from knowstfm.study.design import BASELINE_FEATURES, MODEL, Design
from knowstfm.study.folder import FIGURES, record_products
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.preselection import look_preselected
from knowstfm.study.ranking import leading_count, rank_features, subnetwork
from knowstfm.study.telltales import find_telltales
from knowstfm.study.verdict import Verdict, judge, percent, points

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
) -> None:
    """`sources` are the user's files. The page is made to be passed on, so it names them without their folders."""
    verdict = judge(outcomes.probabilities, cohort.codes, cohort.group_codes, permuted)
    preselected = look_preselected(cohort.features.select_dtypes(np.number).to_numpy(float), cohort.codes)
    verdict = replace(verdict, preselected=preselected, telltales=find_telltales(cohort, outcomes.folds))
    ranking = rank_features(cohort, outcomes, graph)
    network = subnetwork(ranking.head(2 * SHOWN_FEATURES), graph)
    write_table(_out_of_fold(cohort, outcomes), folder / "predictions.tsv")
    write_table(ranking.reset_index(), folder / "genes.tsv")
    write_table(_scores(verdict), folder / "scores.tsv")
    with atomic_path(folder / "subnetwork.graphml") as scratch:
        nx.write_graphml(network, scratch)
    with mpl.rc_context(figures.STYLE):  # type: ignore[arg-type]
        plots = _plots(cohort, outcomes, verdict, ranking, network)
        pictures = {name: _save(plot, folder / FIGURES[name]) for name, plot in plots.items()}
    for name in FIGURES.keys() - plots.keys():  # an earlier study's
        (folder / FIGURES[name]).unlink(missing_ok=True)

    answers = verdict.answers(cohort.label_name)
    templates = Environment(loader=PackageLoader("knowstfm.study", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"percent": percent, "points": points, "count": "{:,.0f}".format}
    page = templates.get_template("report.html.jinja").render(
        answers=answers,
        baseline_features=BASELINE_FEATURES,
        cohort=cohort,
        coverage=graph and _coverage(cohort, graph),
        design=replace(design, model=Path(design.model).name),
        folds=len(np.unique(outcomes.folds)),
        groups=len(set(cohort.groups)),
        leading=leading_count(cohort.features.shape[1]),
        network=network,
        outcomes=outcomes,
        pictures=pictures,
        ranking=ranking.head(SHOWN_FEATURES),
        sources=[Path(source).name for source in sources],
        tie_points=round(100 * TIE_MARGIN),
        verdict=verdict,
        versions={"Python": python_version(), **{package: version(package) for package in _PACKAGES}},
    )
    words = "\n".join(f"{answer.question} {answer.headline}\n  {answer.detail}\n" for answer in answers)
    for name, text in {"verdict.txt": words, "report.html": page}.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")
    record_products(folder)


def _plots(
    cohort: Cohort, outcomes: Outcomes, verdict: Verdict, ranking: pd.DataFrame, network: nx.Graph
) -> dict[str, Figure]:
    curves = (figures.roc, figures.precision_recall, figures.calibration, figures.confusion)
    plots = {draw.__name__: draw(outcomes.probabilities[MODEL], cohort) for draw in curves}
    plots |= {"comparison": figures.comparison(verdict), "permutation": figures.permutation(verdict)}
    shown = ranking.head(SHOWN_FEATURES).sort_values("direction", kind="stable").index
    if not (numbers := cohort.features[shown].select_dtypes(np.number)).empty:
        plots["heat_map"] = figures.heat_map(numbers, cohort)
    if network.edges:
        plots["subnetwork"] = figures.network(network, cohort)
    return plots


def _save(figure: Figure, path: Path) -> str:
    """Write the SVG, and return it as an address that the page can embed."""
    with atomic_path(path) as scratch:
        figure.savefig(scratch, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _out_of_fold(cohort: Cohort, outcomes: Outcomes) -> pd.DataFrame:
    """A row per sample and repeat, from which every score of the model can be computed again."""
    known = {"label": cohort.labels, **({"group": cohort.groups} if cohort.group_name else {})}
    repeats = (
        prediction_table(cohort.features.index, cohort.classes, probabilities).assign(
            **known, repeat=repeat, fold=folds + 1
        )
        for repeat, (probabilities, folds) in enumerate(
            zip(outcomes.probabilities[MODEL], outcomes.folds, strict=True), 1
        )
    )
    return pd.concat(repeats)


def _scores(verdict: Verdict) -> pd.DataFrame:
    records = []
    for row in verdict.rows.values():
        record: dict[str, Any] = {"model": row.title, "log_loss": row.log_loss}
        for name, interval in {"balanced_accuracy": row.accuracy, "roc_auc": row.auc, "lead": row.lead}.items():
            ends = asdict(interval).values() if interval else [None] * 3
            record |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        records.append(record | {"outcome": row.lead and row.lead.outcome})
    return pd.DataFrame(records)


def _coverage(cohort: Cohort, graph: GraphIndex) -> dict[str, Any]:
    direct, groups = graph.relations(cohort.features.columns)
    return {
        "covered": graph.covers(cohort.features.columns).sum(),
        "linked": np.count_nonzero(sum(links.sum(axis=1) for links in (direct, *groups.values()))),
        "direct": direct.nnz // 2,
        "groups": {relation: members.shape[1] for relation, members in groups.items()},
    }
