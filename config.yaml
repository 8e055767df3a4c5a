# Both papers in full. A preset overrides parts of this file: mappings are merged and lists are replaced.
# docs/configuration.md describes every key.

name: paper # outputs go to results/<name>/
build: [tables, figures, scores, graph_priors] # the default target
data_dir: null # a local folder that is read first; what it lacks is downloaded
stored: false # true: make tables and figures from the stored scores, and run nothing else
command: snakemake TARGET --profile slurm # what a table with gaps tells its reader to run

threads: 1 # of each job that runs a model
device: auto # of tuning and pretraining; `cpu` asks for no GPU
precision: auto # or float32, or bfloat16
compile: auto

# Synthetic data to pretrain on (docs/graph-priors.md). With `dump` a prior is stored first; without, drawn on the fly.
priors:
  tabicl_small: {generator: tabicl, features: [5, 60], rows: 300, max_classes: 8, dump: {tables: 4000, batch: 4, seed: 2402}}
  tabicl_big: {generator: tabicl, features: [40, 200], rows: 300, max_classes: 8, dump: {tables: 8000, batch: 4, seed: 2402}}
  default: {generator: default}
  default_all: {generator: default, mixture: all} # with other platforms, evidence and endpoints, for KernelNet alone
  erdos_renyi: {generator: graph, weights: {erdos_renyi: 1}}
  ba_hierarchical: {generator: graph, weights: {ba_hierarchical: 1}}
  ba_random: {generator: graph, weights: {ba_random: 1}}
  stochastic_block: {generator: graph, weights: {stochastic_block: 1}}
  uniform_mixture: {generator: graph, weights: {erdos_renyi: 1, ba_hierarchical: 1, ba_random: 1, stochastic_block: 1}}
  er_heavy_mixture: {generator: graph, weights: {erdos_renyi: 2, ba_hierarchical: 1, ba_random: 1, stochastic_block: 1}}
  curriculum:
    generator: graph
    weights: {erdos_renyi: 1}
    final_weights: {erdos_renyi: 1, ba_hierarchical: 1, ba_random: 1, stochastic_block: 1}
  feedback: {generator: graph, weights: {feedback: 1}}

# `name` is a built-in recipe; any other key overrides one of its settings.
recipes:
  paper: {name: paper}
  fast: {name: fast}
  default: # the shipped weights' first stage
    {name: fast, steps: 12000, batch: 8, accumulate: 3, learning_rate: 2.0e-3, muon_learning_rate: 4.0e-3, cooldown: 0.7, seed: 0}
  default_second_stage:
    {name: fast, steps: 10000, batch: 8, accumulate: 4, learning_rate: 1.5e-3, muon_learning_rate: 2.5e-3, cooldown: 0.8, seed: 1}

# ---- KnowsTFM: models ----

models:
  nanotabicl-big-base: {label: "NanoTabICL big-prior, base", backbone: nanotabicl-base, prior: tabicl_big, recipe: paper}
  nanotabicl-big-small: {label: "NanoTabICL big-prior, small", backbone: nanotabicl-small, prior: tabicl_big, recipe: paper}
  nanotabicl-small-base: {label: "NanoTabICL small-prior, base", backbone: nanotabicl-base, prior: tabicl_small, recipe: paper}
  nanotabicl-small-small: {label: "NanoTabICL small-prior, small", backbone: nanotabicl-small, prior: tabicl_small, recipe: paper}
  nanotabpfn-big-base: {label: "NanoTabPFN big-prior, base", backbone: nanotabpfn-base, prior: tabicl_big, recipe: paper}
  nanotabpfn-big-small: {label: "NanoTabPFN big-prior, small", backbone: nanotabpfn-small, prior: tabicl_big, recipe: paper}
  nanotabpfn-small-base: {label: "NanoTabPFN small-prior, base", backbone: nanotabpfn-base, prior: tabicl_small, recipe: paper}
  nanotabpfn-small-small: {label: "NanoTabPFN small-prior, small", backbone: nanotabpfn-small, prior: tabicl_small, recipe: paper}
  default: {label: Default model, backbone: kernelnet, weights: default, reads_graph: true}
  default-first-stage:
    {label: "Default model, first stage", backbone: kernelnet, prior: default, recipe: default, reads_graph: true}
  default-again:
    {label: "Default model, pretrained again", backbone: kernelnet, start: default-first-stage, prior: default_all, recipe: default_second_stage, reads_graph: true}
  tabicl-v2: {label: TabICL v2, backbone: tabicl-v2, weights: models/tabicl-v2.safetensors, package: tabicl}
  tabpfn-v2.6: {label: TabPFN v2.6, backbone: tabpfn-v2.6, weights: models/tabpfn-v2.6.safetensors, package: tabpfn}

# ---- KnowsTFM: protocol ----

seeds: [0, 1, 2]
folds: 3
control_seed: 0 # of the random graph and the shuffled map, for all folds
metric: balanced_accuracy # of the most probable class; `prior_free_accuracy` divides the class prior out first
baselines: [logistic, forest]
tuning: {max_steps: 500, patience: 25, rank: 16, alpha: 32, schedule: [hard, soft, soft]}

forest: {trees: 100, depth: 10}
selections:
  top100: {top: 100, random: 0}
  top50_rnd50: {top: 50, random: 50}
  top25_rnd75: {top: 25, random: 75}
  rnd100: {top: 0, random: 100}

# `graph: track` is the graph that the track names, and `graph: my.tsv` a file of your own.
# A `control` replaces it with one that holds no knowledge.
arms:
  zero_shot: {label: Zero-shot, adaptation: none}
  zero_shot_graph: {label: Zero-shot + graph, adaptation: none, graph: track}
  zero_shot_shuffled: {label: Zero-shot + shuffled map, adaptation: none, graph: track, control: shuffled}
  full: {label: Vanilla FT, adaptation: full, learning_rate: 1.0e-4}
  lora: {label: LoRA FT, adaptation: lora, learning_rate: 1.0e-3}
  knowstfm: {label: KnowsTFM, adaptation: knowstfm, learning_rate: 1.0e-3, graph: track}
  random_graph: {label: Random graph, adaptation: knowstfm, learning_rate: 1.0e-3, graph: track, control: random}
  shuffled_map: {label: Shuffled map, adaptation: knowstfm, learning_rate: 1.0e-3, graph: track, control: shuffled}
  diagonal: {label: Diagonal mask, adaptation: knowstfm, learning_rate: 1.0e-3, control: diagonal}
  llm_graph: {label: LLM-direct graph, adaptation: knowstfm, learning_rate: 1.0e-3, graph: llm}
  wikidata_direct: {label: Wikidata direct, adaptation: knowstfm, learning_rate: 1.0e-3, graph: direct}
  wikidata_one_hop: {label: Wikidata 1-hop, adaptation: knowstfm, learning_rate: 1.0e-3, graph: one_hop}
  wikidata_ancestor: {label: Wikidata ancestor, adaptation: knowstfm, learning_rate: 1.0e-3, graph: ancestor}
  wikidata_union: {label: Wikidata union, adaptation: knowstfm, learning_rate: 1.0e-3, graph: union}
  full_sweep:
    label: Vanilla FT (HPO)
    adaptation: full
    sweep: {learning_rate: [1.0e-5, 5.0e-5, 1.0e-4, 5.0e-4, 1.0e-3]}
  knowstfm_sweep:
    label: KnowsTFM (HPO)
    adaptation: knowstfm
    graph: track
    sweep:
      rank: [8, 16, 32] # alpha keeps its ratio to the rank
      learning_rate: [5.0e-4, 1.0e-3, 2.0e-3]
      schedule:
        - [hard, hard, hard]
        - [hard, hard, soft]
        - [hard, soft, hard]
        - [hard, soft, soft]
        - [soft, hard, hard]
        - [soft, hard, soft]
        - [soft, soft, hard]
        - [soft, soft, soft]

# The paired tests under each table: an arm, and those that it is tested against. `baseline` stands for each baseline.
comparisons:
  knowstfm: [full, lora, random_graph, shuffled_map, diagonal, llm_graph, baseline]
  zero_shot_graph: [zero_shot, zero_shot_shuffled]
  zero_shot: [baseline]
  llm_graph: [lora]
tie_margin: 0.02 # a difference is a tie if its whole interval lies within this much of 0

# ---- KnowsTFM: tracks. Each runs data sets × selections × models × arms; `exceptions` give some cells other tuning or seeds. ----

panels:
  label: CuMiDa-42 panels
  datasets: all # of resources/cumida.yaml
  graph: primekg
  graph_label: PrimeKG
  selections: [top50_rnd50, top100, top25_rnd75, rnd100] # the first is the headline
  models:
    - nanotabicl-big-base
    - nanotabicl-big-small
    - nanotabicl-small-base
    - nanotabicl-small-small
    - nanotabpfn-big-base
    - nanotabpfn-big-small
    - nanotabpfn-small-base
    - nanotabpfn-small-small
    - default
    - tabicl-v2
    - tabpfn-v2.6
  arms: [zero_shot, zero_shot_graph, zero_shot_shuffled, full, lora, knowstfm, random_graph, shuffled_map, diagonal]
  exceptions:
    - {selections: [top100, top25_rnd75, rnd100], arms: [shuffled_map, diagonal], seeds: []}
    - {selections: [top100, top25_rnd75, rnd100], models: [tabicl-v2, tabpfn-v2.6], arms: [random_graph], seeds: []}
    - {selections: [top100, top25_rnd75, rnd100], models: [default], arms: [full, lora, knowstfm, random_graph], seeds: []}
    - {selections: [top100, top25_rnd75], models: [tabicl-v2, tabpfn-v2.6], arms: [full, lora, knowstfm], seeds: []}

general:
  label: cross-domain tables
  datasets: all # of the tables in resources/datasets/
  graph: union
  graph_label: the union of Wikidata's three policies
  models: [nanotabicl-big-base, nanotabpfn-big-base, default, tabicl-v2, tabpfn-v2.6]
  arms: [zero_shot, full, lora, random_graph, llm_graph, knowstfm, full_sweep, knowstfm_sweep]
  exceptions:
    - {models: [tabicl-v2, tabpfn-v2.6], arms: [full_sweep, knowstfm_sweep], seeds: []}

networks:
  label: Bayesian networks (simulated rows)
  datasets: all # of the networks in resources/datasets/
  graph: dag
  graph_label: the true DAG
  models: [nanotabicl-big-base, nanotabpfn-big-base, default]
  arms:
    - zero_shot
    - zero_shot_graph
    - full
    - lora
    - knowstfm
    - wikidata_direct
    - wikidata_one_hop
    - wikidata_ancestor
    - wikidata_union
    - random_graph

simulation: {} # of the panels named simulated-0, simulated-1, ... and of `graph: simulated`

# Graphs that Gemini has a hand in are kept in these folders, and asked for only if a file is missing.
qids: resources/qids
llm_graphs: resources/llm_graphs/gemini # resources/llm_graphs/model-labelled needs no key
paid_calls: false
linking: {} # the model, endpoints and limits of docs/wikidata.md

attention: {model: nanotabpfn-big-base, dataset: Prostate_GSE6919_U95Av2} # Figure 6

# ---- The study of graph-sampling priors (docs/graph-priors.md) ----

graph_priors:
  # Entries of `priors`. The others are compared with the first. As in the study, this is 15 million pretraining steps.
  # `curriculum` and `feedback` are its future work, and add 0.5 and 3.5 million.
  priors: [erdos_renyi, ba_hierarchical, ba_random, stochastic_block, uniform_mixture, er_heavy_mixture]
  seeds: [0] # repeats of the final pretrainings, of 3 million steps each; the test against seed noise needs two
  tasks: null # TabArena's 38, and any others that `data_dir` holds
  min_minority: 10 # a task with fewer rows of a class in a test fold is left out of the comparisons
  protocol: {max_rows: 1000, max_columns: 100, folds: 5, validation: 0.2, seed: 42}
  backbone: nanotabpfn-small
  settings: {pre_norm: true}
  recipe: {name: fast, steps: 100000, batch: 4}
  shape: {nodes: [5, 35], node_columns: [1, 3], support_rows: [800, 800], query_rows: 200}
  search: {trials: 100, steps: 30000, seed: 0}

# ---- A user's own cohort (docs/your-data.md). `knowstfm study` fills this in, and each of its options is a key here. ----

study:
  data: null
  samples: null
  graph: null
  out: null # results/<name>/study
  model: default
  adaptation: auto
  device: auto
  folds: 4
  repeats: 3
  shuffles: 5
  permutations: 199 # at most: they stop once the answer is clearly no
  seed: 0
