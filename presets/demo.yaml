# The papers' workflow on a simulated panel, with no network. `make demo` builds `all_genes`: the default model with no
# graph, the true graph and a shuffled one. The other targets pretrain a small backbone and tune it in every arm.
name: demo
build: [all_genes, table1, figure2]
command: snakemake TARGET --cores 2 --configfile presets/demo.yaml

# Each gene follows its pathway so weakly that it says little alone. That is where a graph can help.
simulation: {samples: 150, genes: 3000, pathways: 100, pathway_size: 30, planted: 3, effect: 1.6, loadings: [0.1, 0.3]}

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
arms:
  zero_shot_shuffled: {label: Zero-shot + shuffled} # short enough for a terminal

panels:
  label: simulated panels with planted pathways
  datasets: [simulated-0]
  graph: simulated
  graph_label: the simulated one that holds those pathways
  selections: [top15_rnd15, all]
  models: [nanotabicl-demo, default]
  exceptions:
    - {selections: [all], models: [nanotabicl-demo], seeds: []}
    - {selections: [all], arms: [full, lora, knowstfm, random_graph, shuffled_map, diagonal], seeds: []}
general: {datasets: []}
networks: {datasets: []}
attention: {model: nanotabicl-demo, dataset: simulated-0}
