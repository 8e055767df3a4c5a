"""Make one of the paper's figures from scores and facts."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import read_records
from knowstfm.papers.figure import write_figure
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.report.figures import build_figure
from knowstfm.papers.knowstfm.scores import read_parts
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    scores, facts = read_parts(snakemake.input.scores), read_records(snakemake.params.facts)
    write_figure(build_figure(snakemake.wildcards.item, Grid(snakemake.config), scores, facts), snakemake.output)
