"""Run a GPU rule's code briefly, and compare its results with the CPU's."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.papers.planning.rehearsal import rehearse
from knowstfm.pipeline.cluster import machine_settings
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    config = snakemake.config
    record = rehearse(
        snakemake.wildcards.gpu_rule,
        snakemake.params.models,
        lambda: machine_settings(config, snakemake.resources) | {"precision": config["precision"]},
    )
    write_record(record, snakemake.output.record)
