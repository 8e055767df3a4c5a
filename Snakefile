# KnowsTFM and the graph-prior study. docs/formats.md describes the paths, and docs/configuration.md the settings.


configfile: workflow.source_path("config.yaml")


include: "rules/common.smk"
include: "rules/resources.smk"
include: "rules/priors.smk"
include: "rules/pretrain.smk"
include: "rules/downloads.smk"
include: "rules/data.smk"
include: "rules/splits.smk"
include: "rules/graphs.smk"
include: "rules/linking.smk"
include: "rules/finetune.smk"
include: "rules/tables.smk"
include: "rules/graph_priors.smk"
include: "rules/targets.smk"
include: "rules/check.smk"
include: "rules/study.smk"
include: "rules/handlers.smk"


rule tables:
    input:
        requested(*TABLES),


rule figures:
    input:
        requested(*FIGURES),


rule scores:
    input:
        SCORES,
        rules.merge_scores.input,


rule fetch:
    input:
        everything_fetched,
        list(TABARENA.values()),


rule all:
    default_target: True
    input:
        [getattr(rules, target).input for target in known_targets(config["build"])],
