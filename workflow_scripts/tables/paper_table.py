"""Make one of the paper's tables from scores and facts."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import read_records
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.report.paper_tables import build_table
from knowstfm.papers.knowstfm.scores import read_parts
from knowstfm.papers.table import write_paper_table
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    scores, facts = read_parts(snakemake.input.scores), read_records(snakemake.params.facts)
    write_paper_table(build_table(snakemake.wildcards.item, Grid(snakemake.config), scores, facts), snakemake.output)
