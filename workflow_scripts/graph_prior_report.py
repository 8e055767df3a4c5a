"""Write the graph-prior study's table and figures from its stored scores."""

from dataclasses import replace
from typing import TYPE_CHECKING

from knowstfm.pipeline.logs import logged
from knowstfm.prior_study.facts import Facts
from knowstfm.prior_study.figures import plot_differences, plot_gallery, plot_structure
from knowstfm.prior_study.table import results_table
from knowstfm.report.table import write_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    facts = Facts.read(snakemake.params.facts)
    table = results_table(facts, snakemake.params.tie_margin)
    write_table(replace(table, notes=[*table.notes, *facts.gaps()]), snakemake.output.table)
    plot_differences(facts, snakemake.output.differences)
    plot_structure(facts, snakemake.output.structure)
    plot_gallery(facts, snakemake.output.gallery)
