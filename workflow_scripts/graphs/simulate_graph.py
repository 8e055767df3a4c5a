"""Write the graph that knows the simulated panels' pathways."""

from typing import TYPE_CHECKING

from knowstfm.data.simulated import Simulation, write_simulated_graph
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    write_simulated_graph(snakemake.output.graph, Simulation(**snakemake.params.simulation))
