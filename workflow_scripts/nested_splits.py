"""Cut the tasks to size and store their outer and inner splits."""

from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.pipeline.records import write_record
from knowstfm.prior_study.plan import task_files
from knowstfm.prior_study.splits import Protocol, write_splits

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tables, protocol = task_files(snakemake.config).values(), Protocol(**snakemake.params.protocol)
    write_record({"tasks": write_splits(tables, protocol, snakemake.output.splits)}, snakemake.output.left_out)
