"""CPU seconds of each feature through each interface, on simulated panels of the usual size and of ten times it."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import yaml
from knowstfm import KnowsTFMClassifier, build_backbone
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.data.simulated import Simulation, simulate_panel, write_simulated_graph
from knowstfm.graphs.sources import read_graph
from knowstfm.papers.knowstfm.splits import rank_by_forest
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.draw import Draw
from timing import KNOWSTFM, command, seconds, snakemake

CONFIG = yaml.safe_load((Path(__file__).parents[1] / "config.yaml").read_text())
SAMPLES, GENES = 100, 20_000


def one_size(folder: Path, scale: int) -> Iterator[tuple[str, str, float]]:
    """Ten times the size is ten times the samples; for the graph, the genes; for priors, the tables."""
    plan = Simulation(samples=SAMPLES * scale, genes=GENES, pathways=1_000)
    panel = simulate_panel(0, plan)
    table, labels = panel.iloc[:, 2:], panel["label"].to_numpy()
    panel.to_csv(folder / "panel.csv", index=False, float_format="%.3f")
    write_simulated_graph(folder / "kg.csv", plan)
    write_simulated_graph(folder / "scaled.csv", Simulation(genes=GENES * scale, pathways=1_000 * scale))
    graph = read_graph(folder / "kg.csv")

    def priors(name: str) -> None:
        prior = build_prior(CONFIG["priors"][name])
        for index in range(2 * scale):
            prior(Draw(0, index, 2 * scale, 4))

    cohort = CohortOptions.from_flat({"data": f"{folder}/panel.csv", "label": "label", "hgnc": "none"})
    default = KnowsTFMClassifier(graph=graph, random_state=0)
    nano = KnowsTFMClassifier(build_backbone("nanotabpfn-small"), adaptation="none")
    build_prior(CONFIG["priors"]["tabicl_small"])(Draw(0, 0, 1, 1))  # imports
    for feature, work in {
        "Read a CSV": lambda: read_cohort(cohort),
        "Index a graph": lambda: read_graph(folder / "scaled.csv"),
        "Project it on 100 genes": lambda: graph.project(list(table.columns[: 100 * scale])),
        "Forest selection": lambda: rank_by_forest(table.to_numpy(), labels, 0, **CONFIG["forest"]),
        "Sample 8 tables, `tabicl_small`": lambda: priors("tabicl_small"),
        "Sample 8 tables, `erdos_renyi`": lambda: priors("erdos_renyi"),
        "Sample 8 tables, `default`": lambda: priors("default"),
        "Default model: fit": lambda: default.fit(table, labels),
        "Default model: predict as many rows": lambda: default.predict_proba(table),
        "Default model: importances": lambda: default.feature_importances_,
        "Default model: save and load": lambda: (default.save(folder / "fit"), default.load(folder / "fit")),
        "NanoTabPFN small: select 100 genes": lambda: nano.fit(table, labels),
        "NanoTabPFN small: predict as many rows": lambda: nano.predict_proba(table),
    }.items():
        with warnings.catch_warnings(action="ignore"):
            yield "Library", feature, seconds(work)

    data = "panel.csv", "--hgnc", "none"  # no download is timed
    labelled = *data, "--label", "label", "--graph", "kg.csv"
    small_study = "--folds", "3", "--repeats", "1", "--shuffles", "3", "--cores", "1"
    yield "Command line", "`fit`", command(folder, KNOWSTFM, "fit", *labelled)
    yield "Command line", "`predict`", command(folder, KNOWSTFM, "predict", "model", *data)
    yield "Command line", "`study`, with its report", command(folder, KNOWSTFM, "study", *labelled, *small_study)

    panels = {"datasets": ["simulated-0"], "graph": "simulated", "models": ["default"], "arms": ["zero_shot_graph"]}
    preset = {"name": "benchmark", "seeds": [0], "simulation": vars(plan), "panels": panels | {"exceptions": []}}
    yield "Snakemake", "`table1`, default model", snakemake(folder, preset, "table1")
    yield "Snakemake", "The table alone", snakemake(folder, preset, "table1", "--forcerun", "paper_table")


def measure(folder: Path) -> Iterator[dict]:
    for interface, feature, arguments in [
        ("Library", "Import the estimator", (sys.executable, "-c", "from knowstfm import KnowsTFMClassifier")),
        ("Command line", "`--help`", (KNOWSTFM, "--help")),
    ]:
        yield {"interface": interface, "feature": feature, "usual": command(folder, *arguments), "ten times": ""}
    sizes = []
    for scale in 1, 10:
        (folder / str(scale)).mkdir()
        sizes.append(list(one_size(folder / str(scale), scale)))
    for (interface, feature, usual), (_, _, tenfold) in zip(*sizes, strict=True):
        yield {"interface": interface, "feature": feature, "usual": usual, "ten times": tenfold}
