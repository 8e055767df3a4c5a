"""What `snakemake check` says before a run: its downloads, what is missing, and what each study costs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from knowstfm.io.messages import listed
from knowstfm.papers.graph_priors import plan
from knowstfm.papers.knowstfm.grid import TRACKS, Cell, Grid
from knowstfm.papers.knowstfm.supplies import Supplies
from knowstfm.papers.planning.batches import TRIAL_SCORES, TRIALS, Batch, batch_of
from knowstfm.papers.planning.costs import GPU_PACE, Work, cell_work, prediction_work, pretraining_work
from knowstfm.pipeline.cluster import Cluster

SMALL_JOB = Work(0)  # preparing a data set, a dump or an index
SHOWN = 4  # names in a list
ROW = "  {:<28}{:>8}{:>13}{:>11}{:>11}"


class Job(NamedTuple):
    work: Work
    batch: Batch | None = None


def forecast(supplies: Supplies, cluster: Cluster, gpu: bool) -> str:
    sections = {
        "To download": downloads(supplies) or ["Nothing."],
        "Missing": gaps(supplies) or ["Nothing."],
    }
    lines = [line for title, body in sections.items() for line in [title, *(f"  {each}" for each in body), ""]]
    return "\n".join([*lines, *costs(supplies, cluster, gpu)])


def downloads(supplies: Supplies) -> list[str]:
    """The files that are not at hand, by folder, and the tables that Gemini will be asked about."""
    wanted = [*supplies.sources(), *supplies.frontier_weights()]
    folders = defaultdict(list)
    for path in [*map(Path, wanted), *plan.task_files(supplies.config).values()]:
        if not path.exists():
            folders[path.parent].append(path.name)
    lines = [f"{folder}/: {len(names)} ({listed(names, SHOWN)})" for folder, names in sorted(folders.items())]
    grid = supplies.grid
    asked = {(cell.dataset, grid.source(grid.tracks[cell.dataset], cell.arm)) for cell in supplies.all_cells()}
    paid = sorted({dataset for dataset, source in asked if supplies.asks_gemini(dataset, source)})
    return lines + [f"Paid calls to Gemini, for the graphs of {len(paid)} tables ({listed(paid, SHOWN)})"] * bool(paid)


def gaps(supplies: Supplies) -> list[str]:
    """Each missing thing, with the cells that it leaves empty. A cell that lacks two counts under both."""
    grid, lacking = supplies.grid, defaultdict(list)
    for cell in (cell for track in TRACKS for part in grid.parts(track) for cell in grid.cells(part)):
        for cause in [] if supplies.can_run(cell) else supplies.causes([cell]):
            lacking[cause].append(cell)
    lines = [line for cause, cells in lacking.items() for line in (cause, f"    {_extent(grid, cells)}")]
    generators = {supplies.config["priors"][entry["prior"]]["generator"] for entry in pretrained(grid).values()}
    if "tabicl" in generators and not find_spec("tabicl"):
        lines.append("The priors with `generator: tabicl` need the extra `priors`. No model on them can be pretrained.")
    return lines


def costs(supplies: Supplies, cluster: Cluster, gpu: bool) -> list[str]:
    studies = {"KnowsTFM": knowstfm_jobs(supplies), "Graph-sampling priors": prior_study_jobs(supplies.config)}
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


def knowstfm_jobs(supplies: Supplies) -> list[Job]:
    grid, config, cells = supplies.grid, supplies.config, supplies.all_cells()
    jobs = [Job(cell_work(grid, cell), batch_of(grid, cell)) for cell in cells]
    jobs += [Job(pretraining_work(config["recipes"][entry["recipe"]])) for entry in pretrained(grid).values()]
    dumps = {entry["prior"] for entry in pretrained(grid).values() if config["priors"][entry["prior"]].get("dump")}
    indexes = {grid.source("panels", cell.arm) for cell in cells if grid.tracks[cell.dataset] == "panels"} - {None}
    jobs += [Job(SMALL_JOB)] * (len({cell.dataset for cell in cells}) + len(dumps) + len(indexes))
    if supplies.has_dataset(dataset := config["attention"]["dataset"]):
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
