"""Score one model in one arm, on every split of one data set and selection."""

from typing import TYPE_CHECKING

from knowstfm.papers.knowstfm.arms import load_arm
from knowstfm.papers.knowstfm.scoring import run_cell
from knowstfm.pipeline.cluster import machine_settings
from knowstfm.pipeline.failures import sparing_the_batch
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    cell, inputs, params = dict(snakemake.wildcards.items()), dict(snakemake.input.items()), snakemake.params
    output, machine = snakemake.output.scores, machine_settings(snakemake.config, snakemake.resources)
    with sparing_the_batch(output, snakemake.resources.attempt_number):
        arm, settings = load_arm(inputs, params.arm, machine)
        run_cell(cell, arm.fit, inputs, params.seeds, settings, params.code, output, arm.splits_at_once())
