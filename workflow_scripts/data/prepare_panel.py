"""Put a panel under approved gene symbols."""

from typing import TYPE_CHECKING

from knowstfm.data.genes import read_hgnc
from knowstfm.data.prepared import write_dataset
from knowstfm.data.probes import read_probes
from knowstfm.papers.knowstfm.datasets import prepare_panel
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    probes = read_probes(snakemake.input.probes) if snakemake.input.get("probes") else None
    table, report = prepare_panel(snakemake.input.panel, read_hgnc(snakemake.input.hgnc), probes)
    print(report)
    write_dataset(table, snakemake.output.table)
