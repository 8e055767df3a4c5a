"""Score one model in one arm, on every split of one data set and selection."""

from typing import TYPE_CHECKING

from knowstfm.experiment.arms import load_arm
from knowstfm.experiment.scoring import run_cell
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    cell, inputs, params = dict(snakemake.wildcards.items()), dict(snakemake.input.items()), snakemake.params
    arm, settings = load_arm(inputs, params.arm)
    together = arm.splits_at_once()
    run_cell(cell, arm.fit, inputs, params.seeds, settings, params.code, snakemake.output.scores, together)
