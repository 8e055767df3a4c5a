"""Read a knowledge graph once, into a compact index."""

from typing import TYPE_CHECKING

from knowstfm.data.genes import read_hgnc
from knowstfm.graphs.sources import read_graph
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    index = read_graph(snakemake.input.graph)
    if hgnc := snakemake.input.get("hgnc"):
        index = index.with_aliases(read_hgnc(hgnc))
    print(index)
    index.save(snakemake.output.graph)
