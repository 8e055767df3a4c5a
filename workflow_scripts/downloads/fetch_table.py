"""Fetch a general table from OpenML or UCI."""

from typing import TYPE_CHECKING

from knowstfm.data.sheets import Sheet
from knowstfm.papers.knowstfm.datasets import fetch_table
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    fetch_table(Sheet(**snakemake.params.sheet), snakemake.output[0])
