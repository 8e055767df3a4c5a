"""Score a study's model on a range of label permutations."""

from typing import TYPE_CHECKING

from knowstfm.cohort.cohort import Cohort
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.storage import write_record
from knowstfm.pipeline.logs import logged
from knowstfm.study.crossvalidation import permuted_scores
from knowstfm.study.design import Design
from knowstfm.study.folder import stamped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), stamped(snakemake.output.stamp):
    cohort, design = (
        Cohort.load(snakemake.input.cohort),
        Design(**snakemake.params.design, device=snakemake.config["study"]["device"]),
    )
    graph = GraphIndex.load(snakemake.input.graph[0]) if snakemake.input.graph else None
    numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.last) + 1)
    write_record({"scores": permuted_scores(cohort, graph, design, numbers)}, snakemake.output[0])
