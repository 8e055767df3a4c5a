"""CPU seconds of each feature through each interface, on simulated panels of the usual size and of ten times it."""

import os
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from knowstfm import KnowsTFMClassifier, build_backbone
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.data.simulated import Simulation, simulate_panel, write_simulated_graph
from knowstfm.features.forest import rank_by_forest
from knowstfm.graphs.sources import read_graph
from knowstfm.models.checkpoint import save_backbone
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.draw import Draw

CONFIG = yaml.safe_load((Path(__file__).parents[1] / "config.yaml").read_text())
SAMPLES, GENES = 100, 20_000
KNOWSTFM = str(Path(sys.executable).with_name("knowstfm"))


def seconds(work: Callable[[], Any]) -> float:
    """In this process and in those that it waited for."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = clock()
    work()
    return float(f"{clock() - start:.3g}")


def command(folder: Path, *arguments: str) -> float:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = partial(subprocess.run, cwd=folder, env=one_thread, check=True, stdout=subprocess.DEVNULL)
    with (folder / "log.txt").open("w") as log:
        try:
            return seconds(lambda: run(arguments, stderr=log))
        except subprocess.CalledProcessError as error:
            raise RuntimeError((folder / "log.txt").read_text()[-3000:]) from error


def snakemake(folder: Path, preset: dict, *arguments: str) -> float:
    (folder / "preset.yaml").write_text(yaml.safe_dump(preset))
    return command(folder, KNOWSTFM, "run", *arguments, "--cores", "1", "--configfile", "preset.yaml")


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

    default = KnowsTFMClassifier(graph=graph, random_state=0)
    nano = KnowsTFMClassifier(build_backbone("nanotabpfn-small"), adaptation="none")
    build_prior(CONFIG["priors"]["tabicl_small"])(Draw(0, 0, 1, 1))  # imports
    for feature, work in {
        "Read a CSV": lambda: read_cohort(CohortOptions.from_flat({"data": f"{folder}/panel.csv", "label": "label"})),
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

    labelled = "panel.csv", "--label", "label", "--graph", "kg.csv"
    small_study = "--folds", "3", "--repeats", "1", "--shuffles", "3", "--cores", "1"
    yield "Command line", "`fit`", command(folder, KNOWSTFM, "fit", *labelled)
    yield "Command line", "`predict`", command(folder, KNOWSTFM, "predict", "model", "panel.csv")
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


def whole_table(folder: Path, data_dir: Path | None, panels: list[str], steps: int) -> Iterator[dict]:
    """`snakemake table1` from nothing, in float32 and with the defaults. The weights' values do not matter."""
    weights = str(folder / "untrained.safetensors")
    save_backbone(build_backbone("nanotabpfn-small"), weights)
    track = {"datasets": panels, "models": ["timed"], "arms": ["full", "knowstfm"], "exceptions": []}
    preset = {
        "data_dir": data_dir and str(data_dir.resolve()),
        "seeds": [0],
        "tuning": {"max_steps": steps},
        "models": {"timed": {"label": "Untrained", "backbone": "nanotabpfn-small", "weights": weights}},
        "panels": track | ({} if data_dir else {"graph": "simulated"}),
    }
    plain = snakemake(folder, preset | {"name": "plain", "precision": "float32", "compile": False}, "table1")
    fast = snakemake(folder, preset | {"name": "fast"}, "table1")
    yield {"panels": ", ".join(panels), "float32 s": plain, "default s": fast, "ratio": round(plain / fast, 1)}
