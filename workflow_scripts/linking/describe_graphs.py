"""Record the graphs over a table's columns, and their statistics."""

from typing import TYPE_CHECKING

from knowstfm.data.sheets import Sheet
from knowstfm.graphs.settings import LinkSettings
from knowstfm.io.storage import write_record
from knowstfm.papers.knowstfm.table_graphs import graph_facts
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    settings = LinkSettings(**snakemake.config["linking"])
    write_record(graph_facts(Sheet(**snakemake.params.sheet), settings, **snakemake.input), snakemake.output.facts)
