"""Fetch the TabArena tasks that are not at hand, as far as they can be had."""

from typing import TYPE_CHECKING

from knowstfm.papers.graph_priors.plan import tabarena_tasks, task_files
from knowstfm.papers.graph_priors.tasks import try_downloads
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    try_downloads(task_files(snakemake.config), tabarena_tasks())
