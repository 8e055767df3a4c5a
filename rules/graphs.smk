# The knowledge graph of all panels, PrimeKG or the simulated one, as a compact index.


def graph_file(dataset, source):
    return f"{OUT}/graphs/{source}.npz" if GRID.tracks[dataset] == "panels" else f"{OUT}/graphs/{dataset}/{source}.npz"


rule index_primekg:
    input:
        graph=PRIMEKG,
        hgnc=HGNC,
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
        code=code("index_graph.py"),
    script:
        "../workflow_scripts/index_graph.py"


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
        code=code("simulate_graph.py"),
    script:
        "../workflow_scripts/simulate_graph.py"


use rule index_primekg as index_simulated with:
    input:
        graph=rules.simulate_graph.output.graph,
    output:
        graph=f"{OUT}/graphs/simulated.npz",
    log:
        f"{LOGS}/index_simulated.log",
