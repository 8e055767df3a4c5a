# The study of graph-sampling priors (docs/graph-priors.md): its tasks, and the search for each family.

from knowstfm.prior_study import plan

PRIOR_STUDY = config["graph_priors"]
PRIOR_STUDY["recipe"].setdefault("precision", config["precision"])
PRIOR_WORK = f"{OUT}/graph_priors"
OUTER_FOLDS = range(PRIOR_STUDY["protocol"]["folds"])
try:
    plan.check_study(PRIOR_STUDY, config["priors"])
    TABARENA = plan.task_files(PRIOR_STUDY["tasks"], DATA_DIR, DOWNLOADS)
except ConfigError as error:
    raise WorkflowError(str(error)) from None


wildcard_constraints:
    family="[a-z_]+",
    trial=r"\d+",
    repeat=r"\d+",
    outer=r"\d+",


def graph_prior_code(script):
    return model_code(script, PRIOR_STUDY["backbone"], other_generators(PRIOR_STUDY["priors"][0]))


def trial_scores(*priors):
    families = plan.families_of(*(config["priors"][prior] for prior in priors))
    return expand(rules.score_trial.output.scores, family=families, trial=range(PRIOR_STUDY["search"]["trials"]))


rule download_tabarena:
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
        "../workflow_scripts/download_tabarena.py"


rule nested_splits:
    input:
        tables=TABARENA,
    output:
        splits=f"{PRIOR_WORK}/splits.h5",
    log:
        f"{LOGS}/nested_splits.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        code=code("nested_splits.py"),
        protocol=PRIOR_STUDY["protocol"],
    script:
        "../workflow_scripts/nested_splits.py"


use rule pretrain as pretrain_trial with:
    input:
        [],
    output:
        checkpoint=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.safetensors",
        losses=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.losses.csv",
    log:
        f"{LOGS}/pretrain_trial/{{family}}/{{trial}}.log",
    params:
        code=graph_prior_code("pretrain.py"),
        backbone=PRIOR_STUDY["backbone"],
        settings=PRIOR_STUDY["settings"],
        prior=lambda wildcards: plan.trial_prior(PRIOR_STUDY, wildcards.family, int(wildcards.trial)),
        recipe=PRIOR_STUDY["recipe"] | {"steps": PRIOR_STUDY["search"]["steps"]},
        device=config["device"],


rule score_trial:
    input:
        checkpoint=rules.pretrain_trial.output.checkpoint,
        splits=rules.nested_splits.output.splits,
    output:
        scores=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.json",
    log:
        f"{LOGS}/score_trial/{{family}}/{{trial}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
        gpu=1,
    params:
        code=graph_prior_code("score_trial.py"),
        settings=lambda wildcards: plan.trial_settings(
            wildcards.family, int(wildcards.trial), PRIOR_STUDY["search"]["seed"]
        ),
        device=config["device"],
    script:
        "../workflow_scripts/score_trial.py"


rule choose_trials:
    input:
        trials=lambda wildcards: trial_scores(wildcards.prior),
    output:
        tuned=[f"{PRIOR_WORK}/tuned/{{prior}}/fold{outer}.json" for outer in OUTER_FOLDS],
    log:
        f"{LOGS}/choose_trials/{{prior}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        code=code("choose_trials.py"),
    script:
        "../workflow_scripts/choose_trials.py"
