"""Put every part into scores.parquet."""

from typing import TYPE_CHECKING

from knowstfm.papers.knowstfm.scores import collect
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    collect(snakemake.input.parts, snakemake.output.scores)
