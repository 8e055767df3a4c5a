"""Simulate a panel with planted pathways."""

from typing import TYPE_CHECKING

from knowstfm.data.prepared import write_dataset
from knowstfm.data.simulated import Simulation, simulate_panel
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    simulation = Simulation(**snakemake.params.simulation)
    write_dataset(simulate_panel(int(snakemake.wildcards.seed), simulation), snakemake.output.table)
