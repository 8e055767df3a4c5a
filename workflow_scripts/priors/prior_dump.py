"""Draw a prior's tables into an HDF5 file."""

from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.priors.catalog import write_dump

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_dump(snakemake.params.prior, snakemake.output.dump)
