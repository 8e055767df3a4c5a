"""Draw a table from a Bayesian network, and keep its true graph."""

from typing import TYPE_CHECKING

from knowstfm.data.prepared import write_dataset
from knowstfm.data.sheets import Sheet
from knowstfm.graphs.sources import load_graph
from knowstfm.papers.knowstfm.datasets import sample_network
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    table, dag = sample_network(Sheet(**snakemake.params.sheet), snakemake.input.network)
    write_dataset(table, snakemake.output.table)
    load_graph(dag).save(snakemake.output.graph)
