"""For each outer fold, choose the best trial of each family in a prior."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.papers.graph_priors.search import chosen_settings, read_trials
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    trials = read_trials(snakemake.input.trials)
    for fold, path in enumerate(snakemake.output.tuned):
        write_record({"families": chosen_settings(trials, fold)}, path)
