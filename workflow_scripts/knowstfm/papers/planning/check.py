"""What `snakemake check` says: a run's downloads, gaps and cost, and its verdict on a short job of each GPU rule."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from knowstfm.io.messages import listed, needs_extra
from knowstfm.papers.graph_priors import plan
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.papers.knowstfm.grid import TRACKS, Cell, Grid
from knowstfm.papers.planning.jobs import (
    GPU_PACE,
    TRIAL_SCORES,
    TRIALS,
    Batch,
    Work,
    batch_of,
    cell_work,
    prediction_work,
    pretraining_work,
)
from knowstfm.pipeline.cluster import Cluster

SMALL_JOB = Work(0)  # preparing a data set, a dump or an index
EXTRAS = {  # what each is for, and its modules
    "papers": ("Sampling Bayesian networks and ranking methods", "pgmpy", "autorank"),
    "priors": ("The tabicl generator", "tabicl", "xgboost"),
    "slurm": ("Submitting to Slurm", "snakemake_executor_plugin_slurm"),
    "tabicl": ("TabICL v2", "tabicl"),
    "tabpfn": ("TabPFN v2.6", "tabpfn"),
    "wikidata": ("Linking columns", "google.genai", "SPARQLWrapper"),
}
SHOWN = 4  # names in a list
ROW = "  {:<28}{:>8}{:>13}{:>11}{:>11}"


class Job(NamedTuple):
    work: Work
    batch: Batch | None = None


def forecast(available: Availability, cluster: Cluster, gpu: bool) -> str:
    sections = {
        "To download": downloads(available) or ["Nothing."],
        "Missing": [*missing_inputs(available), *missing_extras()] or ["Nothing."],
    }
    lines = [line for title, body in sections.items() for line in [title, *(f"  {each}" for each in body), ""]]
    return "\n".join([*lines, *costs(available, cluster, gpu)])


def downloads(available: Availability) -> list[str]:
    """The files that are not at hand, by folder, and the tables that Gemini will be asked about."""
    wanted = [*available.sources(), *available.frontier_weights()]
    folders = defaultdict(list)
    for path in [*map(Path, wanted), *plan.task_files(available.config).values()]:
        if not path.exists():
            folders[path.parent].append(path.name)
    lines = [f"{folder}/: {len(names)} ({listed(names, SHOWN)})" for folder, names in sorted(folders.items())]
    grid = available.grid
    asked = {(cell.dataset, grid.source(grid.tracks[cell.dataset], cell.arm)) for cell in available.all_cells()}
    paid = sorted({dataset for dataset, source in asked if available.asks_gemini(dataset, source)})
    return lines + [f"Paid calls to Gemini, for the graphs of {len(paid)} tables ({listed(paid, SHOWN)})"] * bool(paid)


def missing_inputs(available: Availability) -> list[str]:
    """Each missing thing, with the cells that it leaves empty. A cell that lacks two counts under both."""
    grid, lacking = available.grid, defaultdict(list)
    for cell in (cell for track in TRACKS for part in grid.parts(track) for cell in grid.cells(part)):
        for cause in [] if available.can_run(cell) else available.causes([cell]):
            lacking[cause].append(cell)
    return [line for cause, cells in lacking.items() for line in (cause, f"    {_extent(grid, cells)}")]


def missing_extras() -> Iterator[str]:
    """Their packages are sought and not imported, since some would load PyTorch."""
    for extra, (purpose, *modules) in EXTRAS.items():
        try:
            with needs_extra(extra, purpose):
                if absent := [name for name in modules if not find_spec(name)]:
                    raise ImportError(f"no module named {listed(absent)}")
        except ImportError as error:
            yield str(error)


def costs(available: Availability, cluster: Cluster, gpu: bool) -> list[str]:
    studies = {"KnowsTFM": knowstfm_jobs(available), "Graph-sampling priors": prior_study_jobs(available.config)}
    lines = ["Cost from scratch", ROW.format("", "Jobs", "Submissions", "GPU hours", "CPU hours")]
    studies["Both"] = [job for jobs in studies.values() for job in jobs]
    for name, jobs in studies.items():
        hours = [
            sum(job.work.seconds(gpu) for job in jobs if (gpu and job.work.trains) == on_gpu) / 3600
            for on_gpu in (True, False)
        ]
        sent = f"{submissions(jobs, cluster):,}" if cluster.submits else "-"
        lines.append(ROW.format(name, f"{len(jobs):,}", sent, *(f"{each:,.1f}" for each in hours)))
    return [
        *lines,
        f"  The hours are estimates: no early stop, and on a GPU {GPU_PACE} s for each table in each step.",
        "  Downloads, tables and other small steps run on this machine, and are not counted.",
    ]


def submissions(jobs: Iterable[Job], cluster: Cluster) -> int:
    sizes = Counter(job.batch for job in jobs)
    return sum(ceil(n / cluster.batch_sizes.get(batch.kind, 1)) if batch else n for batch, n in sizes.items())


def pretrained(grid: Grid) -> dict[str, dict[str, Any]]:
    return {name: grid.config["models"][name] for name in grid.models() if "prior" in grid.config["models"][name]}


def knowstfm_jobs(available: Availability) -> list[Job]:
    grid, config, cells = available.grid, available.config, available.all_cells()
    jobs = [Job(cell_work(grid, cell), batch_of(grid, cell)) for cell in cells]
    jobs += [Job(pretraining_work(config["recipes"][entry["recipe"]])) for entry in pretrained(grid).values()]
    dumps = {entry["prior"] for entry in pretrained(grid).values() if config["priors"][entry["prior"]].get("dump")}
    indexes = {grid.source("panels", cell.arm) for cell in cells if grid.tracks[cell.dataset] == "panels"} - {None}
    jobs += [Job(SMALL_JOB)] * (len({cell.dataset for cell in cells}) + len(dumps) + len(indexes))
    if available.has_dataset(dataset := config["attention"]["dataset"]):
        jobs.append(Job(cell_work(grid, grid.attention_cell(dataset))))
    return jobs


def prior_study_jobs(config: Mapping[str, Any]) -> list[Job]:
    study = config["graph_priors"]
    folds, families = study["protocol"]["folds"], plan.families_of(*map(config["priors"].get, study["priors"]))
    predicting = prediction_work(len(plan.task_files(config)), folds)
    trial = [
        Job(pretraining_work(plan.trial_recipe(study)), Batch(TRIALS, TRIALS)),
        Job(predicting, Batch(TRIAL_SCORES, TRIAL_SCORES)),
    ]
    jobs = trial * len(families) * study["search"]["trials"]
    for prior in [*study["priors"], plan.UNTRAINED]:
        final = Job(pretraining_work(plan.final_recipe(study, prior, 0, 0)))
        jobs += ([final] * folds + [Job(predicting)]) * len(study["seeds"])
    return [*jobs, Job(SMALL_JOB)]  # the last gathers the scores


def _extent(grid: Grid, cells: list[Cell]) -> str:
    """How many cells, and of which models, arms and data sets."""
    words = []
    for kind, names in {
        "model": [grid.label(cell.model) for cell in cells],
        "arm": [grid.label(cell.arm) for cell in cells],
        "data set": [cell.dataset for cell in cells],
    }.items():
        names = list(dict.fromkeys(names))
        words.append(f"{len(names)} {kind}{'s' * (len(names) > 1)} ({listed(names, SHOWN)})")
    return f"{len(cells):,} cells stay empty, of {', '.join(words)}."


def rehearsals(available: Availability) -> dict[str, dict[str, Any]]:
    """Each GPU rule that the configuration uses, with one of its models for each architecture."""
    grid, config = available.grid, available.config
    study, attention = config["graph_priors"], config["attention"]

    def described(name: str) -> dict[str, Any]:
        entry = config["models"][name]
        if "weights" in entry:
            return {"weights": available.local(entry["weights"]) or entry["weights"]}
        recipe = config["recipes"][entry["recipe"]]
        return {"backbone": entry["backbone"], "settings": entry.get("settings", {}), "recipe": recipe}

    def by_backbone(names: list[str]) -> dict[str, Any]:
        return {config["models"][name].get("backbone", name): described(name) for name in names}

    searched = {"backbone": study["backbone"], "settings": study["settings"]}
    rules = {
        "pretrain": by_backbone(list(pretrained(grid))),
        "run_arm": by_backbone([name for name in grid.models() if available.has_model(name)]),
        "attention_maps": by_backbone([attention["model"]] * available.has_dataset(attention["dataset"])),
    }
    if "graph_priors" in config["build"]:
        final = plan.final_recipe(study, study["priors"][0], 0, 0)
        rules["pretrain_trial"] = {study["backbone"]: searched | {"recipe": plan.trial_recipe(study)}}
        rules["pretrain_fold"] = {study["backbone"]: searched | {"recipe": final}}
    return {rule: models for rule, models in rules.items() if models}


def verdict(records: Mapping[str, Any]) -> tuple[list[str], bool]:
    """A line for each rule's record, and whether all agree with the CPU."""
    lines, passed = ["Short jobs, against the CPU in float32"], True
    for rule, record in records.items():
        if record is None or "error" in record:
            lines.append(f"  {rule}: FAILED. {record['error'] if record else 'Its job did not finish.'}")
            passed = False
            continue
        differences = record["differences"]
        beyond = [f"{name} by {size:.2g}" for name, size in differences.items() if not size <= record["tolerance"]]
        result = f"DIFFERS: {'; '.join(beyond)}" if beyond else f"agrees within {max(differences.values()):.1g}"
        lines.append(f"  {rule}: ran on {record['device']}, and {result}.")
        passed = passed and not beyond
    if all(record and record.get("device") == "cpu" for record in records.values()):
        lines.append("  No job had a GPU, so none was tested.")
    return lines, passed
