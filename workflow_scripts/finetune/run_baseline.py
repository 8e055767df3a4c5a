"""Score a classical model on the same splits and columns as the others."""

from typing import TYPE_CHECKING

from knowstfm.evaluation.baselines import build_baseline
from knowstfm.papers.knowstfm.scoring import run_cell
from knowstfm.pipeline.failures import sparing_the_batch
from knowstfm.pipeline.logs import logged
from knowstfm.targets.classes import ClassTarget

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), sparing_the_batch(snakemake.output.scores, snakemake.resources.attempt_number):
    cell, params = dict(snakemake.wildcards.items()), snakemake.params
    run_cell(
        cell,
        lambda trainings: [
            (build_baseline(cell["model"], ClassTarget(y.max() + 1), seed).fit(X, y), {}) for X, y, seed in trainings
        ],
        dict(snakemake.input.items()),
        params.seeds,
        {},
        params.code,
        snakemake.output.scores,
    )
