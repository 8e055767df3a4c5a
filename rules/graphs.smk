# PrimeKG, the simulated graph and users' own graph files, each as a compact index.

from knowstfm.papers.knowstfm.grid import graph_file_name, is_graph_file

OWN_GRAPHS = {graph_file_name(source): source for source in GRID.graph_files()}


def graph_file(dataset, source):
    if is_graph_file(source):
        nodes = "genes" if dataset in AVAILABLE.real_panels() else "columns"
        return f"{OUT}/graphs/files/{nodes}/{graph_file_name(source)}.npz"
    return f"{OUT}/graphs/{source}.npz" if GRID.tracks[dataset] == "panels" else f"{OUT}/graphs/{dataset}/{source}.npz"


rule index_primekg:
    input:
        graph=AVAILABLE.primekg(),
        hgnc=AVAILABLE.hgnc(),
    output:
        graph=f"{OUT}/graphs/primekg.npz",
    log:
        f"{LOGS}/index_primekg.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(3000),
        runtime=growing(20),
    params:
        code=code("graphs/index_graph.py"),
    script:
        "../workflow_scripts/graphs/index_graph.py"


rule simulate_graph:
    output:
        graph=f"{OUT}/graphs/simulated.csv",
    log:
        f"{LOGS}/simulate_graph.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        mem_mb=growing(1000),
        runtime=growing(10),
    params:
        simulation=config["simulation"],
        code=code("graphs/simulate_graph.py"),
    script:
        "../workflow_scripts/graphs/simulate_graph.py"


use rule index_primekg as index_simulated with:
    input:
        graph=rules.simulate_graph.output.graph,
    output:
        graph=f"{OUT}/graphs/simulated.npz",
    log:
        f"{LOGS}/index_simulated.log",


# For real panels, HGNC's table lets the file name a gene by any of its symbols or ids.
use rule index_primekg as index_graph_file with:
    input:
        graph=lambda wildcards: Path(OWN_GRAPHS[wildcards.source]).expanduser().resolve(),
        hgnc=lambda wildcards: AVAILABLE.hgnc() if wildcards.nodes == "genes" else [],
    output:
        graph=f"{OUT}/graphs/files/{{nodes}}/{{source}}.npz",
    log:
        f"{LOGS}/index_graph_file/{{nodes}}/{{source}}.log",
    wildcard_constraints:
        nodes="genes|columns",
        source=one_of(OWN_GRAPHS),
