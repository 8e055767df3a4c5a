# Runs: a job scores one model in one arm on one data set and selection, looping over seeds and folds.

from knowstfm.experiment.jobs import arm_code, arm_entry, arm_minutes

RUN = f"{OUT}/runs/{{dataset}}/{{selection}}/{{model}}/{{arm}}.parquet"


def arm_inputs(cell):
    """The data and splits; the weights, unless they are the shipped ones; and the graph, if the arm reads one."""
    entry = config["models"][cell.model]
    files = {"table": PREPARED.format(**cell._asdict()), "splits": SPLITS.format(**cell._asdict())}
    if "prior" in entry:
        files["weights"] = f"{OUT}/models/{cell.model}.safetensors"
    elif entry["weights"] != "default":
        files["weights"] = SUPPLIES.local(entry["weights"]) or entry["weights"]
    source = GRID.source(GRID.tracks[cell.dataset], cell.arm)
    if source and SUPPLIES.borrowed_density(cell) is None:
        files["graph"] = graph_file(cell.dataset, source)
    if source == "llm":
        files["llm"] = rules.llm_graph.output.kept.format(dataset=cell.dataset)
    return files


def cell_seeds(wildcards):
    return GRID.seeds(GRID.tracks[wildcards.dataset], wildcards.selection, wildcards.model, wildcards.arm)


rule run_arm:
    input:
        unpack(lambda wildcards: arm_inputs(Cell(**wildcards))),
    output:
        scores=RUN,
    log:
        f"{LOGS}/runs/{{dataset}}/{{selection}}/{{model}}/{{arm}}.log",
    wildcard_constraints:
        model=one_of(config["models"]),
        arm=one_of(config["arms"]),
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        gpu=1,
        mem_mb=growing(8000),
        runtime=lambda wildcards, attempt: arm_minutes(GRID, Cell(**wildcards)) * 2 ** (attempt - 1),
    params:
        arm=lambda wildcards: arm_entry(SUPPLIES, Cell(**wildcards)),
        seeds=cell_seeds,
        code=lambda wildcards: arm_code(model_entry(wildcards)),
    script:
        "../workflow_scripts/run_arm.py"


rule run_baseline:
    input:
        table=PREPARED,
        splits=SPLITS,
    output:
        scores=RUN,
    log:
        f"{LOGS}/runs/{{dataset}}/{{selection}}/{{model}}/{{arm}}.log",
    wildcard_constraints:
        model=one_of(BASELINES),
        arm=BASELINE_ARM,
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(2000),
        runtime=growing(10),
    params:
        seeds=cell_seeds,
        code=code("run_baseline.py"),
    script:
        "../workflow_scripts/run_baseline.py"


def attention_cell(wildcards):
    return Cell(wildcards.dataset, GRID.selections("panels")[0], config["attention"]["model"], "knowstfm")


rule attention_maps:
    input:
        unpack(lambda wildcards: arm_inputs(attention_cell(wildcards))),
    output:
        facts=f"{OUT}/facts/attention/{{dataset}}.json",
    log:
        f"{LOGS}/attention_maps/{{dataset}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        gpu=1,
        mem_mb=growing(8000),
        runtime=growing(20),
    params:
        arm=lambda wildcards: arm_entry(SUPPLIES, attention_cell(wildcards)),
        code=arm_code(config["models"][config["attention"]["model"]], "attention_maps.py"),
    script:
        "../workflow_scripts/attention_maps.py"
