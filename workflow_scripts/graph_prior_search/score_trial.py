"""Score one search trial on every outer fold's inner validation rows."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.papers.graph_priors.evaluate import validation_aucs
from knowstfm.papers.graph_priors.tasks import read_tasks
from knowstfm.pipeline.failures import forget_saves
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    scores = validation_aucs(snakemake.input.checkpoint, read_tasks(snakemake.input.splits))
    trial = {"family": snakemake.wildcards.family, "trial": int(snakemake.wildcards.trial)}
    write_record(trial | {"settings": snakemake.params.settings, "validation_auc": scores}, snakemake.output.scores)
    forget_saves(snakemake.input.checkpoint)
