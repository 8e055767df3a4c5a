"""Cut the tasks to size and store their outer and inner splits."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.papers.graph_priors.plan import task_files
from knowstfm.papers.graph_priors.tasks import SplitSettings, write_tasks
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables, protocol = task_files(snakemake.config).values(), SplitSettings(**snakemake.params.protocol)
    write_record({"tasks": write_tasks(tables, protocol, snakemake.output.splits)}, snakemake.output.left_out)
