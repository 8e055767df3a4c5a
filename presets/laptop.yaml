# Real data on two cores: the configuration behind results/laptop/. Give data_dir, since the panels stand in for
# CuMiDa's and cannot be downloaded. Budgets are far below the paper's, and every caption says by how much.
name: laptop
build: [table1, table4, table5]
command: snakemake TARGET --cores 2 --configfile presets/laptop.yaml --config data_dir=DIR

recipes:
  short: {name: fast, steps: 300}
models:
  nanotabicl-small-small: {label: "NanoTabICL small-prior, small (fast recipe)", recipe: short}
  default: {tuning: {max_steps: 10}} # it is made to work untuned

llm_graphs: resources/llm_graphs/model-labelled

panels:
  label: real expression panels that stand in for CuMiDa-42
  datasets: # the six with the fewest rows
    - Prostate_GSE6956C
    - Renal_GSE781
    - Colorectal_GSE4183
    - Diabetes_GSE19420
    - Huntington_Borovecki
    - Bladder_GSE89_stage
  graph_label: the PrimeKG stand-in
  selections: [top50_rnd50]
  models: &models [nanotabicl-small-small, default]
  exceptions: [{seeds: [0]}]

general:
  models: *models
  arms: [zero_shot, full, lora, random_graph, llm_graph, knowstfm]
  tuning: {max_steps: 30}
  exceptions: &one_seed [{models: [nanotabicl-small-small], seeds: [0]}]

networks:
  models: *models
  tuning: {max_steps: 30}
  exceptions: *one_seed

attention: {model: nanotabicl-small-small, dataset: Huntington_Borovecki}

# The whole protocol, on a NanoTabPFN that learns in seconds from small tables.
graph_priors:
  seeds: [0, 1]
  settings: {width: 32, heads: 2, hidden: 64, layers: 3}
  recipe: {steps: 800, batch: 2, precision: float32}
  shape: {nodes: [5, 12], node_columns: [1, 2], support_rows: [32, 64], query_rows: 32}
  search: {trials: 3, steps: 400}
