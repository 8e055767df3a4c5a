"""Predict every row with the model of the outer fold that tests it."""

from typing import TYPE_CHECKING

from knowstfm.models.checkpoint import load_backbone
from knowstfm.papers.graph_priors.evaluate import pooled_probabilities
from knowstfm.papers.graph_priors.tasks import read_tasks, write_arrays
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    models, tasks = list(map(load_backbone, snakemake.input.checkpoints)), read_tasks(snakemake.input.splits)
    pooled = {name: {"probabilities": pooled_probabilities(models, task)} for name, task in tasks.items()}
    write_arrays(pooled, snakemake.output.predictions)
