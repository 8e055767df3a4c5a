"""Write the graph-prior study's table and figures from its stored scores."""

from dataclasses import replace
from typing import TYPE_CHECKING

from knowstfm.papers.graph_priors.facts import Facts
from knowstfm.papers.graph_priors.figures import plot_differences, plot_gallery, plot_structure
from knowstfm.papers.graph_priors.table import results_table
from knowstfm.papers.table import write_table
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    facts = Facts.read(snakemake.params.facts)
    table = results_table(facts, snakemake.params.tie_margin)
    write_table(replace(table, notes=[*table.notes, *facts.gaps()]), snakemake.output.table)
    plot_differences(facts, snakemake.output.differences)
    plot_structure(facts, snakemake.output.structure)
    plot_gallery(facts, snakemake.output.gallery)
