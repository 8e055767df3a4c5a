"""Prepare a general table as the paper does."""

from typing import TYPE_CHECKING

from knowstfm.data.prepared import write_dataset
from knowstfm.data.sheets import Sheet
from knowstfm.papers.knowstfm.datasets import prepare_table
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_dataset(prepare_table(Sheet(**snakemake.params.sheet), snakemake.input.table), snakemake.output.table)
