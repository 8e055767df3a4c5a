"""Index the graph that one policy makes of a complete QID file."""

from typing import TYPE_CHECKING

from knowstfm.data.sheets import Sheet
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.sources import load_graph
from knowstfm.graphs.wikidata.linking import link_columns
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    links = link_columns(
        Sheet(**snakemake.params.sheet), snakemake.input.qids, LinkSettings(**snakemake.config["linking"])
    )
    load_graph(links.graph(snakemake.wildcards.source)).save(snakemake.output.graph)
