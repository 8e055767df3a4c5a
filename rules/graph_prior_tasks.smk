# The study of graph-sampling priors (docs/graph-priors.md): its tasks. One that cannot be had is left out.

from knowstfm.papers.planning.jobs import prediction_work
from knowstfm.papers.graph_priors import plan

PRIOR_STUDY = config["graph_priors"]
PRIOR_STUDY["recipe"].setdefault("precision", config["precision"])
PRIOR_WORK = f"{OUT}/graph_priors"
OUTER_FOLDS = range(PRIOR_STUDY["protocol"]["folds"])
with explained():
    plan.check_study(PRIOR_STUDY, config["priors"])
    TABARENA = plan.task_files(config)
PREDICTING = prediction_work(len(TABARENA), len(OUTER_FOLDS))
PRIOR_PRETRAINING_CODE = pretraining_code(PRIOR_STUDY["backbone"], PRIOR_STUDY["priors"][0], PRIOR_STUDY["recipe"])
PLANNED_LEFT_OUT = set()  # filled while planning: the record of tasks left out, if this run needs the tasks


def task_checksums(wildcards):
    PLANNED_LEFT_OUT.add(rules.nested_splits.output.left_out)
    return plan.task_checksums(TABARENA)


rule download_tabarena:
    """Only `fetch` asks for these. As inputs of `nested_splits`, one failure would hold back the whole study."""
    output:
        table=f"{DOWNLOADS}/tabarena/{{dataset}}.parquet",
    log:
        f"{DOWNLOADS}/logs/tabarena/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(15),
    params:
        data_id=lambda wildcards: plan.tabarena_tasks()[wildcards.dataset],
    script:
        "../workflow_scripts/graph_prior_tasks/download_tabarena.py"


rule try_tabarena:
    """Tries once to download each task that is not at hand."""
    output:
        tried=touch(f"{PRIOR_WORK}/downloads.tried"),
    log:
        f"{LOGS}/try_tabarena.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(60),
    params:
        tasks=sorted(TABARENA),
    script:
        "../workflow_scripts/graph_prior_tasks/try_tabarena.py"


rule nested_splits:
    input:
        rules.try_tabarena.output.tried,
    output:
        splits=f"{PRIOR_WORK}/splits.h5",
        left_out=f"{PRIOR_WORK}/left_out.json",
    log:
        f"{LOGS}/nested_splits.log",
    localrule: True  # so that its cause of failure is on the terminal
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        code=code("graph_prior_tasks/nested_splits.py", without=("knowstfm.papers.graph_priors.plan",)),
        protocol=PRIOR_STUDY["protocol"],
        tasks=task_checksums,
    script:
        "../workflow_scripts/graph_prior_tasks/nested_splits.py"
