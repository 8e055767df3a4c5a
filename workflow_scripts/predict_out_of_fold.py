"""Predict every row with the model of the outer fold that tests it."""

from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.prior_study.evaluate import out_of_fold
from knowstfm.prior_study.tasks import read_splits, write_arrays

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    pooled = out_of_fold(snakemake.input.checkpoints, read_splits(snakemake.input.splits))
    write_arrays({task: {"probabilities": values} for task, values in pooled.items()}, snakemake.output.predictions)
