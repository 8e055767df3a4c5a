"""Score one model in one arm, on every split of one data set and selection."""

from typing import TYPE_CHECKING

from knowstfm.experiment.arms import load_arm
from knowstfm.experiment.scoring import run_cell
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    inputs, params = dict(snakemake.input.items()), snakemake.params
    arm, record = load_arm(inputs, params.arm)
    run_cell(
        dict(snakemake.wildcards.items()), arm.fit, inputs, params.seeds, record, params.code, snakemake.output.scores
    )
