"""Cut the tasks to size and store their outer and inner splits."""

from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.prior_study.splits import Protocol, write_splits

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_splits(snakemake.input.tables, Protocol(**snakemake.params.protocol), snakemake.output.splits)
