"""Score a study's model on a range of label permutations, unless the first range has settled the answer."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import read_record, write_record
from knowstfm.pipeline.logs import logged
from knowstfm.study.design import Design
from knowstfm.study.folder import stamped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), stamped(snakemake.output.stamp):
    if any(read_record(path).get("stopped") for path in snakemake.input.first_block):
        write_record({"scores": [], "stopped": True}, snakemake.output[0])
    else:
        # Imported here, so that a job with nothing to do never waits for torch.
        from knowstfm.cohort.cohort import Cohort
        from knowstfm.graphs.index import GraphIndex
        from knowstfm.study.permutations import permutation_record

        cohort = Cohort.load(snakemake.input.cohort)
        design = Design(**snakemake.params.design, device=snakemake.config["study"]["device"])
        graph = GraphIndex.load(snakemake.input.graph[0]) if snakemake.input.graph else None
        numbers = range(int(snakemake.wildcards.first), int(snakemake.wildcards.last) + 1)
        write_record(permutation_record(cohort, graph, design, numbers), snakemake.output[0])
