"""Cut each split's ranking to the columns of one selection."""

from typing import TYPE_CHECKING

from knowstfm.papers.knowstfm.splits import read_splits, select_columns, write_splits
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    ranked = read_splits(snakemake.input.splits)
    write_splits([select_columns(split, **snakemake.params.selection) for split in ranked], snakemake.output.splits)
