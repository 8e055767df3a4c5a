"""Predict every row with the model of the outer fold that tests it."""

from typing import TYPE_CHECKING

from knowstfm.papers.graph_priors.evaluate import out_of_fold
from knowstfm.papers.graph_priors.tasks import read_splits, write_arrays
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    pooled = out_of_fold(snakemake.input.checkpoints, read_splits(snakemake.input.splits))
    write_arrays({task: {"probabilities": values} for task, values in pooled.items()}, snakemake.output.predictions)
