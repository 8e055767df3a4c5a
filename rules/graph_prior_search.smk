# The study of graph-sampling priors (docs/graph-priors.md): the search for each family.

from knowstfm.papers.planning.jobs import TRIAL_SCORES, TRIALS


wildcard_constraints:
    family="[a-z_]+",
    trial=r"\d+",
    repeat=r"\d+",
    outer=r"\d+",


def graph_prior_code(script):
    return model_code(script, PRIOR_STUDY["backbone"], other_generators(PRIOR_STUDY["priors"][0]))


def batched(group):
    return lambda wildcards: CLUSTER.batch_sizes.get(group, 1)


def trial_scores(*priors):
    families = plan.families_of(*(config["priors"][prior] for prior in priors))
    return expand(rules.score_trial.output.scores, family=families, trial=range(PRIOR_STUDY["search"]["trials"]))


use rule pretrain as pretrain_trial with:
    input:
        [],
    output:
        checkpoint=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.safetensors",
        losses=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.losses.csv",
    log:
        f"{LOGS}/pretrain_trial/{{family}}/{{trial}}.log",
    group:
        TRIALS
    resources:
        **resources_for(lambda wildcards: pretraining_work(plan.trial_recipe(PRIOR_STUDY)), 8000, batched(TRIALS)),
    params:
        code=PRIOR_PRETRAINING_CODE,
        backbone=PRIOR_STUDY["backbone"],
        settings=PRIOR_STUDY["settings"],
        prior=lambda wildcards: plan.trial_prior(PRIOR_STUDY, wildcards.family, int(wildcards.trial)),
        recipe=plan.trial_recipe(PRIOR_STUDY),


rule score_trial:
    input:
        checkpoint=rules.pretrain_trial.output.checkpoint,
        splits=rules.nested_splits.output.splits,
    output:
        scores=f"{PRIOR_WORK}/search/{{family}}/{{trial}}.json",
    log:
        f"{LOGS}/score_trial/{{family}}/{{trial}}.log",
    group:
        TRIAL_SCORES
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        **resources_for(lambda wildcards: PREDICTING, 4000, batched(TRIAL_SCORES)),
    params:
        code=graph_prior_code("graph_prior_search/score_trial.py"),
        settings=lambda wildcards: plan.trial_settings(
            wildcards.family, int(wildcards.trial), PRIOR_STUDY["search"]["seed"]
        ),
    script:
        "../workflow_scripts/graph_prior_search/score_trial.py"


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
        code=code("graph_prior_search/choose_trials.py"),
    script:
        "../workflow_scripts/graph_prior_search/choose_trials.py"
