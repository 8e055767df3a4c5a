# Checkpoints. A killed pretraining resumes from a file beside its checkpoint, which is no rule's output.

from knowstfm.papers.planning.jobs import pretraining_work


def model_entry(wildcards):
    return config["models"][wildcards.model]


def prior_entry(wildcards):
    return config["priors"][model_entry(wildcards)["prior"]]


def stored_prior(wildcards):
    if prior_entry(wildcards).get("dump"):
        return rules.prior_dump.output.dump.format(prior=model_entry(wildcards)["prior"])
    return prior_entry(wildcards).get("path", [])


def first_stage(wildcards):
    start = model_entry(wildcards).get("start")
    return f"{OUT}/models/{start}.safetensors" if start else []


def recipe_entry(wildcards):
    return {"precision": config["precision"]} | config["recipes"][model_entry(wildcards)["recipe"]]


def pretraining_code(backbone, prior, recipe):
    return model_code("pretrain/pretrain.py", backbone, other_generators(prior), recipe["name"])


rule pretrain:
    input:
        dump=stored_prior,
        start=first_stage,
    output:
        checkpoint=f"{OUT}/models/{{model}}.safetensors",
        losses=f"{OUT}/models/{{model}}.losses.csv",
        curve=report(f"{OUT}/models/{{model}}.losses.png", category="Pretraining"),
        facts=f"{OUT}/facts/pretraining/{{model}}.json",
    log:
        f"{LOGS}/pretrain/{{model}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        **resources_for(lambda wildcards: pretraining_work(recipe_entry(wildcards)), mem_mb=8000),
    params:
        backbone=lambda wildcards: model_entry(wildcards)["backbone"],
        settings=lambda wildcards: model_entry(wildcards).get("settings", {}),
        prior=prior_entry,
        recipe=recipe_entry,
        code=lambda wildcards: pretraining_code(
            model_entry(wildcards)["backbone"], model_entry(wildcards)["prior"], recipe_entry(wildcards)
        ),
    script:
        "../workflow_scripts/pretrain/pretrain.py"


rule describe_backbone:
    output:
        facts=f"{OUT}/facts/backbones/{{model}}.json",
    log:
        f"{LOGS}/describe_backbone/{{model}}.log",
    localrule: True
    conda:
        "../envs/torch.yaml"
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        backbone=lambda wildcards: model_entry(wildcards)["backbone"],
        settings=lambda wildcards: model_entry(wildcards).get("settings", {}),
        code=lambda wildcards: model_code("pretrain/describe_backbone.py", model_entry(wildcards)["backbone"]),
    script:
        "../workflow_scripts/pretrain/describe_backbone.py"


# Pretrains the shipped default model again.
rule default_model:
    input:
        rules.pretrain.output.checkpoint.format(model="default-again"),
    localrule: True
