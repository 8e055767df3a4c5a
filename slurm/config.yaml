# `snakemake --profile slurm`. Describe your cluster in partitions.yaml; see docs/clusters.md.
executor: slurm
jobs: 200
local-cores: 2
slurm-partition-config: partitions.yaml
retries: 2 # each one doubles a job's memory and time
keep-going: true
rerun-incomplete: true
latency-wait: 60
scheduler: greedy # the default solver is slow on thousands of jobs
max-jobs-per-timespan: 1000/30s # the scheduler goes through all waiting jobs once per span, and the default is a second
resources: {turn: 1} # the jobs of one submission run one at a time
default-resources: {mem_mb: 2000, runtime: 20}

# The most jobs of each kind that share one submission, in which they run in turn.
group-components:
  graph-{dataset}-{model}: 20
  plain-{dataset}-{model}: 20
  arm-{dataset}-{model}-{arm}: 20
  untuned-{dataset}-{model}: 20
  untuned-graph-{dataset}-{model}: 20
  ready-{dataset}: 20
  trials: 4
  trial-scores: 20
