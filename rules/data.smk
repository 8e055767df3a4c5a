# Prepared data sets: one Parquet file each, with `sample`, `label` and the features.

PREPARED = f"{OUT}/data/{{dataset}}.parquet"


rule prepare_panel:
    input:
        unpack(lambda wildcards: AVAILABLE.panel_files(wildcards.dataset)),
    output:
        table=PREPARED,
    log:
        f"{LOGS}/prepare_panel/{{dataset}}.log",
    wildcard_constraints:
        dataset=one_of(AVAILABLE.real_panels()),
    group:
        "panel-{dataset}"
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(4000),
        runtime=growing(10),
    params:
        code=code("data/prepare_panel.py"),
    script:
        "../workflow_scripts/data/prepare_panel.py"


rule simulate_panel:
    output:
        table=PREPARED.format(dataset="simulated-{seed}"),
    log:
        f"{LOGS}/simulate_panel/{{seed}}.log",
    wildcard_constraints:
        seed=r"\d+",
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        simulation=config["simulation"],
        code=code("data/simulate_panel.py"),
    script:
        "../workflow_scripts/data/simulate_panel.py"


rule prepare_table:
    input:
        table=lambda wildcards: AVAILABLE.table_file(wildcards.dataset),
    output:
        table=PREPARED,
    log:
        f"{LOGS}/prepare_table/{{dataset}}.log",
    wildcard_constraints:
        dataset=one_of(GRID.datasets("general")),
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sheet=lambda wildcards: sheet_for_values(wildcards.dataset),
        code=code("data/prepare_table.py"),
    script:
        "../workflow_scripts/data/prepare_table.py"


rule sample_network:
    input:
        network=lambda wildcards: AVAILABLE.table_file(wildcards.dataset),
    output:
        table=PREPARED,
        graph=f"{OUT}/graphs/{{dataset}}/dag.npz",
    log:
        f"{LOGS}/sample_network/{{dataset}}.log",
    wildcard_constraints:
        dataset=one_of(GRID.datasets("networks")),
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        sheet=lambda wildcards: sheet_for_values(wildcards.dataset),
        code=code("data/sample_network.py"),
    script:
        "../workflow_scripts/data/sample_network.py"


rule describe_dataset:
    input:
        table=PREPARED,
    output:
        facts=f"{OUT}/facts/datasets/{{dataset}}.json",
    log:
        f"{LOGS}/describe_dataset/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        code=code("data/describe_dataset.py"),
    script:
        "../workflow_scripts/data/describe_dataset.py"
