"""Index a study's graph under the cohort's names."""

from typing import TYPE_CHECKING

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.graph import cohort_graph
from knowstfm.pipeline.logs import logged
from knowstfm.study.folder import stamped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), stamped(snakemake.output.stamp):
    cohort = Cohort.load(snakemake.input.cohort)
    cohort_graph(cohort, snakemake.params.settings, snakemake.params.linking).save(snakemake.output[0])
