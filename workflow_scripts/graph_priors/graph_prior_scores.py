"""Turn the study's predictions and trials into the scores that its table and figures read."""

from typing import TYPE_CHECKING

from knowstfm.papers.graph_priors.facts import gather_facts
from knowstfm.papers.graph_priors.plan import left_out_tasks
from knowstfm.papers.graph_priors.search import read_trials
from knowstfm.papers.graph_priors.tasks import read_tasks
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    tasks, trials = read_tasks(snakemake.input.splits), read_trials(snakemake.input.trials)
    study = snakemake.params.study | {"left_out": sorted(left_out_tasks(snakemake.input.left_out))}
    gather_facts(study, tasks, snakemake.input.predictions, trials).write(snakemake.params.facts)
