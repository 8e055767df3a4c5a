# Checkpoints. A killed pretraining resumes from a file beside its checkpoint, which is no rule's output.


def model_entry(wildcards):
    return config["models"][wildcards.model]


def prior_entry(wildcards):
    return config["priors"][model_entry(wildcards)["prior"]]


def stored_prior(wildcards):
    if prior_entry(wildcards).get("dump"):
        return rules.prior_dump.output.dump.format(prior=model_entry(wildcards)["prior"])
    return prior_entry(wildcards).get("path", [])


def pretraining_code(wildcards):
    entry = model_entry(wildcards)
    return model_code("pretrain.py", entry["backbone"], other_generators(entry["prior"]))


rule pretrain:
    input:
        dump=stored_prior,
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
        gpu=1,
        mem_mb=growing(8000),
        runtime=growing(120),
    params:
        backbone=lambda wildcards: model_entry(wildcards)["backbone"],
        settings=lambda wildcards: model_entry(wildcards).get("settings", {}),
        prior=prior_entry,
        recipe=lambda wildcards: {"precision": config["precision"]}
        | config["recipes"][model_entry(wildcards)["recipe"]],
        device=config["device"],
        code=pretraining_code,
    script:
        "../workflow_scripts/pretrain.py"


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
        code=lambda wildcards: model_code("describe_backbone.py", model_entry(wildcards)["backbone"]),
    script:
        "../workflow_scripts/describe_backbone.py"


# Pretrains the shipped default model again.
rule default_model:
    input:
        rules.pretrain.output.checkpoint.format(model="default-again"),
    localrule: True
