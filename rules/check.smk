# `snakemake check`: what the run will download, lack and cost, and a short job of each GPU rule.
# handlers.smk prints the forecast before those jobs queue, and their verdict after.

from knowstfm.papers.planning.check import rehearsals
from knowstfm.papers.planning.jobs import REHEARSAL

PLANNED_REHEARSALS = []  # filled while planning, if `check` is asked for


def rehearsal_records(wildcards):
    PLANNED_REHEARSALS[:] = expand(rules.rehearse.output.record, gpu_rule=rehearsals(AVAILABLE))
    return PLANNED_REHEARSALS


rule rehearse:
    output:
        record=f"{OUT}/check/{{gpu_rule}}.json",
    log:
        f"{LOGS}/check/{{gpu_rule}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        **resources_for(lambda wildcards: REHEARSAL, mem_mb=8000),
    params:
        models=lambda wildcards: rehearsals(AVAILABLE)[wildcards.gpu_rule],
    script:
        "../workflow_scripts/check/rehearse.py"


rule check:
    input:
        rehearsal_records,
    localrule: True
