"""Download a frontier model's published weights, and save them as a checkpoint."""

from typing import TYPE_CHECKING

from knowstfm.models.frontier.weights import convert
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    convert(snakemake.wildcards.backbone, snakemake.output.checkpoint)
