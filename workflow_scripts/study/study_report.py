"""Write a study's report."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from knowstfm.cohort.cohort import Cohort
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.storage import read_record
from knowstfm.pipeline.logs import logged
from knowstfm.study.design import Design
from knowstfm.study.folder import stamped
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.report import write_report

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), stamped(snakemake.output.stamp):
    cohort, design = Cohort.load(snakemake.input.cohort), Design(**snakemake.params.design)
    graph = GraphIndex.load(snakemake.input.graph[0]) if snakemake.input.graph else None
    outcomes = Outcomes.load(snakemake.input.outcomes)
    permuted = np.concatenate([read_record(path)["scores"] for path in snakemake.input.permutations])
    folder, params = Path(snakemake.output[0]).parent, snakemake.params
    write_report(folder, cohort, outcomes, permuted, design, graph, params.sources, params.horizon, params.signature)
