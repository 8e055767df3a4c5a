"""CPU seconds of what surrounds the default model, on simulated panels of the usual size and of ten times it."""

import sys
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
from timing import KNOWSTFM, command, seconds, snakemake, usual_and_tenfold

CONFIG = yaml.safe_load((Path(__file__).parents[1] / "config.yaml").read_text())
SAMPLES, GENES = 100, 20_000


def one_size(folder: Path, scale: int) -> dict[str, float]:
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
    nano = KnowsTFMClassifier(build_backbone("nanotabpfn-small"), adaptation="none")
    build_prior(CONFIG["priors"]["tabicl_small"])(Draw(0, 0, 1, 1))  # imports
    work = {
        "Read a CSV": lambda: read_cohort(cohort),
        "Index a graph": lambda: read_graph(folder / "scaled.csv"),
        "Project it on 100 genes": lambda: graph.project(list(table.columns[: 100 * scale])),
        "Forest selection": lambda: rank_by_forest(table.to_numpy(), labels, 0, **CONFIG["forest"]),
        "Sample 8 tables, `tabicl_small`": lambda: priors("tabicl_small"),
        "Sample 8 tables, `erdos_renyi`": lambda: priors("erdos_renyi"),
        "Sample 8 tables, `default`": lambda: priors("default"),
        "NanoTabPFN small: select 100 genes": lambda: nano.fit(table, labels),
        "NanoTabPFN small: predict as many rows": lambda: nano.predict_proba(table),
    }
    figures = {feature: seconds(each) for feature, each in work.items()}

    panels = {"datasets": ["simulated-0"], "graph": "simulated", "models": ["default"], "arms": ["zero_shot_graph"]}
    preset = {"name": "benchmark", "seeds": [0], "simulation": vars(plan), "panels": panels | {"exceptions": []}}
    figures["Snakemake: `table1`, default model"] = snakemake(folder, preset, "table1")
    figures["Snakemake: the table alone"] = snakemake(folder, preset, "table1", "--forcerun", "paper_table")
    if scale == 1:
        figures["Import the estimator"] = command(
            folder, sys.executable, "-c", "from knowstfm import KnowsTFMClassifier"
        )[0]
        figures["`knowstfm --help`"] = command(folder, KNOWSTFM, "--help")[0]
    return figures


def measure(folder: Path) -> Iterator[dict]:
    return usual_and_tenfold(folder, one_size)
