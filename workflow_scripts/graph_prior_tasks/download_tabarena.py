"""Fetch one TabArena task from OpenML."""

from typing import TYPE_CHECKING

from knowstfm.papers.graph_priors.tasks import download_task
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    download_task(snakemake.params.data_id, snakemake.output.table)
