"""Cross-validate a study's model, controls and baselines."""

from typing import TYPE_CHECKING

from knowstfm.cohort.cohort import Cohort
from knowstfm.graphs.index import GraphIndex
from knowstfm.pipeline.logs import logged
from knowstfm.study.crossvalidation import compare_arms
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
    params = snakemake.params
    compare_arms(cohort, graph, design, params.repeats, params.shuffles, params.horizon).save(snakemake.output[0])
