"""Make one of the paper's figures from scores and facts."""

from typing import TYPE_CHECKING

from knowstfm.experiment.grid import Grid
from knowstfm.experiment.scores import read_parts
from knowstfm.pipeline.logs import logged
from knowstfm.pipeline.records import read_records
from knowstfm.report.figures import build_figure, write_figure

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    scores, facts = read_parts(snakemake.input.scores), read_records(snakemake.params.facts)
    write_figure(build_figure(snakemake.wildcards.item, Grid(snakemake.config), scores, facts), snakemake.output)
