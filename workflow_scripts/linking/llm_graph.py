"""Index a table's LLM-direct graph, asking Gemini only if its file is missing."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from knowstfm.data.sheets import Sheet
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.sources import load_graph
from knowstfm.papers.knowstfm.table_graphs import llm_direct_graph
from knowstfm.pipeline.location import SERVICES_LOCK
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), FileLock(SERVICES_LOCK):
    settings = LinkSettings(paid_calls=snakemake.config["paid_calls"], **snakemake.config["linking"])
    graph = llm_direct_graph(Sheet(**snakemake.params.sheet), snakemake.params.cache, settings)
    load_graph(graph).save(snakemake.output.graph)
    shutil.copyfile(snakemake.params.cache, snakemake.output.kept)
    Path(snakemake.output.revision).write_text(snakemake.params.revision)
