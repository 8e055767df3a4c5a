# Runs: a job scores one model in one arm on one data set and selection, looping over seeds and folds.

from collections import Counter
from functools import cache

from knowstfm.papers.planning.jobs import GROUPS, arm_code, arm_entry, batch_of, cell_work, model_rules

RUN = f"{OUT}/runs/{{dataset}}/{{selection}}/{{model}}/{{arm}}.parquet"


def arm_inputs(cell):
    """The data and splits; the weights, unless they are the shipped ones; and the graph, if the arm reads one."""
    entry = config["models"][cell.model]
    files = {"table": PREPARED.format(**cell._asdict()), "splits": SPLITS.format(**cell._asdict())}
    if "prior" in entry:
        files["weights"] = f"{OUT}/models/{cell.model}.safetensors"
    elif entry["weights"] != "default":
        files["weights"] = AVAILABLE.local(entry["weights"]) or entry["weights"]
    source = GRID.source(GRID.tracks[cell.dataset], cell.arm)
    if source and AVAILABLE.borrowed_density(cell) is None:
        files["graph"] = graph_file(cell.dataset, source)
    if source == "llm":
        files["llm"] = rules.llm_graph.output.kept.format(dataset=cell.dataset)
    return files


def cell_seeds(wildcards):
    return GRID.seeds(GRID.tracks[wildcards.dataset], wildcards.selection, wildcards.model, wildcards.arm)


@cache
def planned_batches():
    return Counter(batch_of(GRID, cell) for cell in AVAILABLE.all_cells())


def cell_resources(mem_mb):
    def batch_size(wildcards):
        batch = batch_of(GRID, Cell(**wildcards))
        return min(planned_batches()[batch] or 1, CLUSTER.batch_sizes.get(batch.kind, 1))

    return resources_for(lambda wildcards: cell_work(GRID, Cell(**wildcards)), mem_mb, batch_size)


# These rules differ only in which cells share a submission, since a rule has one pattern for its groups' names.
for rule_name, (rule_models, rule_arms) in model_rules(GRID).items():

    rule:
        name:
            rule_name
        input:
            unpack(lambda wildcards: arm_inputs(Cell(**wildcards))),
        output:
            scores=RUN,
        log:
            f"{LOGS}/runs/{{dataset}}/{{selection}}/{{model}}/{{arm}}.log",
        wildcard_constraints:
            model=one_of(rule_models),
            arm=one_of(rule_arms),
        group:
            GROUPS[rule_name]
        conda:
            "../envs/torch.yaml"
        threads: config["threads"]
        resources:
            **cell_resources(mem_mb=8000),
        params:
            arm=lambda wildcards: arm_entry(AVAILABLE, Cell(**wildcards)),
            seeds=cell_seeds,
            code=lambda wildcards: arm_code(model_entry(wildcards)),
        script:
            "../workflow_scripts/finetune/run_arm.py"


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
    group:
        GROUPS["run_baseline"]
    conda:
        "../envs/analysis.yaml"
    resources:
        **cell_resources(mem_mb=2000),
    params:
        seeds=cell_seeds,
        code=code("finetune/run_baseline.py"),
    script:
        "../workflow_scripts/finetune/run_baseline.py"


rule attention_maps:
    input:
        unpack(lambda wildcards: arm_inputs(GRID.attention_cell(wildcards.dataset))),
    output:
        facts=f"{OUT}/facts/attention/{{dataset}}.json",
    log:
        f"{LOGS}/attention_maps/{{dataset}}.log",
    conda:
        "../envs/torch.yaml"
    threads: config["threads"]
    resources:
        **resources_for(lambda wildcards: cell_work(GRID, GRID.attention_cell(wildcards.dataset)), mem_mb=8000),
    params:
        arm=lambda wildcards: arm_entry(AVAILABLE, GRID.attention_cell(wildcards.dataset)),
        code=arm_code(config["models"][config["attention"]["model"]], "finetune/attention_maps.py"),
    script:
        "../workflow_scripts/finetune/attention_maps.py"
