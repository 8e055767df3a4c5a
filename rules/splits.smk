# Folds and selected columns, worked out once and shared by every model and arm.

SPLITS = f"{OUT}/splits/{{dataset}}/{{selection}}.json"


rule rank_columns:
    input:
        table=PREPARED,
    output:
        splits=f"{OUT}/rankings/{{dataset}}.json",
    log:
        f"{LOGS}/rank_columns/{{dataset}}.log",
    group:
        "panel-{dataset}"
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        seeds=config["seeds"],
        folds=config["folds"],
        forest=config["forest"],
        code=code("splits/rank_columns.py"),
    script:
        "../workflow_scripts/splits/rank_columns.py"


rule select_columns:
    input:
        splits=rules.rank_columns.output.splits,
    output:
        splits=SPLITS,
    log:
        f"{LOGS}/select_columns/{{dataset}}/{{selection}}.log",
    wildcard_constraints:
        selection=one_of(config["selections"]),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        selection=lambda wildcards: config["selections"][wildcards.selection],
        code=code("splits/select_columns.py"),
    script:
        "../workflow_scripts/splits/select_columns.py"


rule split_rows:
    input:
        table=PREPARED,
    output:
        splits=SPLITS.format(dataset="{dataset}", selection=ALL_COLUMNS),
    log:
        f"{LOGS}/split_rows/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        seeds=config["seeds"],
        folds=config["folds"],
        code=code("splits/split_rows.py"),
    script:
        "../workflow_scripts/splits/split_rows.py"
