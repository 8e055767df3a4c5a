"""Write the graph-prior study's table and figures from its stored scores."""

from typing import TYPE_CHECKING

from knowstfm.papers.figure import write_figure
from knowstfm.papers.graph_priors.facts import PriorStudyFacts
from knowstfm.papers.graph_priors.figures import plot_differences, plot_gallery, plot_structure
from knowstfm.papers.graph_priors.table import results_table
from knowstfm.papers.table import write_paper_table
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    facts = PriorStudyFacts.read(snakemake.params.facts)
    write_paper_table(results_table(facts, snakemake.params.tie_margin), snakemake.output.table)
    write_figure(plot_differences(facts), [snakemake.output.differences])
    write_figure(plot_structure(facts), [snakemake.output.structure])
    write_figure(plot_gallery(facts), [snakemake.output.gallery])
