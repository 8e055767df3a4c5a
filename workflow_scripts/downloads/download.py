"""Fetch one file."""

from typing import TYPE_CHECKING

from knowstfm.data.download import download
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    download(snakemake.params.url, snakemake.output[0], snakemake.params.get("checksum"))
