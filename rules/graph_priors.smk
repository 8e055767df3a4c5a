# The study of graph-sampling priors: a final model for each prior, seed and outer fold, and their comparison.


include: "graph_prior_tasks.smk"
include: "graph_prior_search.smk"


PRIOR_FACTS = f"{OUT}/facts/graph_priors"
PRIOR_FACT_FILES = multiext(f"{PRIOR_FACTS}/", "study.json", "scores.csv", "tasks.csv", "search.csv", "structure.csv")


def fold_recipe(wildcards):
    return plan.final_recipe(PRIOR_STUDY, wildcards.prior, int(wildcards.repeat), int(wildcards.outer))


use rule pretrain as pretrain_fold with:
    input:
        tuned=branch(evaluate("{prior} != 'untrained'"), f"{PRIOR_WORK}/tuned/{{prior}}/fold{{outer}}.json"),
    output:
        checkpoint=f"{PRIOR_WORK}/final/{{prior}}/seed{{repeat}}/fold{{outer}}.safetensors",
        losses=f"{PRIOR_WORK}/final/{{prior}}/seed{{repeat}}/fold{{outer}}.losses.csv",
    log:
        f"{LOGS}/pretrain_fold/{{prior}}/seed{{repeat}}/fold{{outer}}.log",
    resources:
        **resources_for(lambda wildcards: pretraining_work(fold_recipe(wildcards)), mem_mb=8000),
    params:
        code=PRIOR_PRETRAINING_CODE,
        backbone=PRIOR_STUDY["backbone"],
        settings=PRIOR_STUDY["settings"],
        prior=lambda wildcards: plan.final_prior(PRIOR_STUDY, config["priors"], wildcards.prior),
        recipe=fold_recipe,


rule predict_out_of_fold:
    input:
        checkpoints=expand(rules.pretrain_fold.output.checkpoint, outer=OUTER_FOLDS, allow_missing=True),
        splits=rules.nested_splits.output.splits,
    output:
        predictions=f"{PRIOR_WORK}/final/{{prior}}/seed{{repeat}}/predictions.h5",
    log:
        f"{LOGS}/predict_out_of_fold/{{prior}}/seed{{repeat}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        **resources_for(lambda wildcards: PREDICTING, mem_mb=4000),
    params:
        code=graph_prior_code("graph_priors/predict_out_of_fold.py"),
    script:
        "../workflow_scripts/graph_priors/predict_out_of_fold.py"


rule graph_prior_scores:
    input:
        predictions=expand(
            rules.predict_out_of_fold.output.predictions,
            prior=[*PRIOR_STUDY["priors"], plan.UNTRAINED],
            repeat=PRIOR_STUDY["seeds"],
        ),
        trials=trial_scores(*PRIOR_STUDY["priors"]),
        splits=rules.nested_splits.output.splits,
        left_out=rules.nested_splits.output.left_out,
    output:
        PRIOR_FACT_FILES,
    log:
        f"{LOGS}/graph_prior_scores.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(15),
    params:
        code=code("graph_priors/graph_prior_scores.py"),
        study=PRIOR_STUDY
        | {"entries": {prior: config["priors"][prior] for prior in PRIOR_STUDY["priors"]}}
        | {"local": any(not path.is_relative_to(DOWNLOADS) for path in TABARENA.values())},
        facts=lambda wildcards, output: str(Path(output[0]).parent),
    script:
        "../workflow_scripts/graph_priors/graph_prior_scores.py"


rule graph_prior_report:
    input:
        unless_stored(PRIOR_FACT_FILES),
    output:
        table=table_files("graph_priors"),
        differences=f"{OUT}/figures/graph_priors_differences.png",
        structure=f"{OUT}/figures/graph_priors_structure.png",
        gallery=f"{OUT}/figures/graph_priors_gallery.png",
    log:
        f"{LOGS}/graph_prior_report.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(5),
    params:
        code=code("graph_priors/graph_prior_report.py"),
        facts=PRIOR_FACTS,
        tie_margin=config["tie_margin"],
    script:
        "../workflow_scripts/graph_priors/graph_prior_report.py"


rule graph_priors:
    input:
        rules.graph_prior_report.output,
    localrule: True
