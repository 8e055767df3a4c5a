"""KnowsTFM and the graph-prior study. docs/formats.md describes the paths; docs/configuration.md the settings."""


configfile: workflow.source_path("config.yaml")


include: "rules/common.smk"


rule all:
    default_target: True
    localrule: True
    input:
        [getattr(rules, target).input for target in config["build"]],
