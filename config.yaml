# Both papers in full. A preset overrides parts of this file: mappings are merged and lists are replaced.
# docs/configuration.md describes every key.

name: paper # outputs go to results/<name>/
build: [] # the default target
data_dir: null # a local folder that is read in place of the downloads
stored: false # true: make tables and figures from the stored scores, and run nothing else

threads: 1 # of each job that runs a model
device: auto
precision: auto # float32 with `compile: false` is the plain path
compile: auto

# Synthetic data to pretrain on (docs/graph-priors.md). With `dump` a prior is stored first; without, drawn on the fly.
priors:
  tabicl_small: {generator: tabicl, features: [5, 60], rows: 300, max_classes: 8, dump: {tables: 1000, batch: 4, seed: 2402}}
  tabicl_big: {generator: tabicl, features: [40, 200], rows: 300, max_classes: 8, dump: {tables: 2000, batch: 4, seed: 2402}}
  default: {generator: default}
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
