"""Fetch the TabArena tasks that are not at hand, as far as they can be had."""

from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.prior_study.plan import tabarena_tasks, task_files
from knowstfm.prior_study.splits import try_downloads

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    try_downloads(task_files(snakemake.config), tabarena_tasks())
