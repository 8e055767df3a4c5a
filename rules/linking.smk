# Graphs over a general table's columns: from Wikidata, and straight from a language model.

from knowstfm.papers.knowstfm.availability import revision

GRAPHS = f"{OUT}/graphs/{{dataset}}"


def cache_revision(source, stem):
    """A paid file is named in `params` alone, never as an output, so no failure or clean-up can delete it."""
    # Snakemake ignores a change in a param whose function takes `output`, so the paths are spelt out.
    return lambda wildcards: revision(
        AVAILABLE.cache_file(wildcards.dataset, source),
        *(f"{OUT}/graphs/{wildcards.dataset}/{stem}.{suffix}" for suffix in ("yaml", "revision")),
    )


def graph_files(dataset):
    """The files that describe a table's graphs, as far as they can be had."""
    files = {"qids": ("union", "qids.yaml")}
    files |= {"dag": ("dag", "dag.npz")} if GRID.tracks[dataset] == "networks" else {"llm": ("llm", "llm.yaml")}
    lacking = [source for source, _ in files.values() if not AVAILABLE.has_graph(dataset, source)]
    announce(AVAILABLE.remedies([], [], lacking))
    return {key: f"{OUT}/graphs/{dataset}/{name}" for key, (source, name) in files.items() if source not in lacking}


rule link_columns:
    output:
        kept=f"{GRAPHS}/qids.yaml",
        revision=f"{GRAPHS}/qids.revision",
    log:
        f"{LOGS}/link_columns/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(60),
    params:
        sheet=lambda wildcards: sheet_for_linking(wildcards.dataset),
        cache=lambda wildcards: str(AVAILABLE.cache_file(wildcards.dataset, "union")),
        revision=cache_revision("union", "qids"),
        ancestor_depth=config["linking"].get("ancestor_depth"),
    script:
        "../workflow_scripts/linking/link_columns.py"


rule wikidata_edges:
    input:
        qids=rules.link_columns.output.kept,
    output:
        graph=f"{GRAPHS}/{{source}}.npz",
    log:
        f"{LOGS}/wikidata_edges/{{dataset}}/{{source}}.log",
    wildcard_constraints:
        source=one_of(WIKIDATA),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sheet=lambda wildcards: sheet_for_linking(wildcards.dataset),
        code=code("linking/wikidata_edges.py"),
    script:
        "../workflow_scripts/linking/wikidata_edges.py"


rule llm_graph:
    output:
        graph=f"{GRAPHS}/llm.npz",
        kept=f"{GRAPHS}/llm.yaml",
        revision=f"{GRAPHS}/llm.revision",
    log:
        f"{LOGS}/llm_graph/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(20),
    params:
        sheet=lambda wildcards: sheet_for_linking(wildcards.dataset),
        cache=lambda wildcards: str(AVAILABLE.cache_file(wildcards.dataset, "llm")),
        revision=cache_revision("llm", "llm"),
        code=code("linking/llm_graph.py"),
    script:
        "../workflow_scripts/linking/llm_graph.py"


rule describe_graphs:
    input:
        unpack(lambda wildcards: graph_files(wildcards.dataset)),
    output:
        facts=f"{OUT}/facts/graphs/{{dataset}}.json",
    log:
        f"{LOGS}/describe_graphs/{{dataset}}.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        sheet=lambda wildcards: sheet_for_linking(wildcards.dataset),
        code=code("linking/describe_graphs.py"),
    script:
        "../workflow_scripts/linking/describe_graphs.py"
