"""Cut each split's ranking to the columns of one selection."""

from typing import TYPE_CHECKING

from knowstfm.papers.knowstfm.splits import cut_ranking, read_splits, write_splits
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    ranked = read_splits(snakemake.input.splits)
    write_splits([cut_ranking(split, **snakemake.params.selection) for split in ranked], snakemake.output.splits)
