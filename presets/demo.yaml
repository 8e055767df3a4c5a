# The real DAG with every arm, on a simulated panel: no network, and a few minutes on two cores.
name: demo
build: [table1, figure2]
command: snakemake TARGET --cores 2 --configfile presets/demo.yaml

priors:
  demo:
    generator: graph
    weights: {erdos_renyi: 1}
    shape: {nodes: [5, 12], support_rows: [20, 40], query_rows: 20}
    dump: {tables: 400, batch: 4, seed: 0}
recipes:
  demo: {name: fast, steps: 100}
models:
  nanotabicl-demo: {label: "NanoTabICL small, briefly pretrained", backbone: nanotabicl-small, prior: demo, recipe: demo}

seeds: [0]
tuning: {max_steps: 50}
selections:
  top15_rnd15: {top: 15, random: 15}

panels:
  label: simulated panels with planted pathways
  datasets: [simulated-0]
  graph: simulated
  graph_label: the simulated one that holds those pathways
  selections: [top15_rnd15]
  models: [nanotabicl-demo, default]
  exceptions: []
general: {datasets: []}
networks: {datasets: []}
attention: {model: nanotabicl-demo, dataset: simulated-0}
