# `snakemake --profile slurm`. Name your cluster's partitions in partitions.yaml; see docs/clusters.md.
executor: slurm
jobs: 200
local-cores: 2
slurm-partition-config: partitions.yaml
retries: 2 # each one doubles a job's memory and time
keep-going: true
rerun-incomplete: true
latency-wait: 60
scheduler: greedy # the default solver is slow on thousands of jobs
default-resources: {mem_mb: 2000, runtime: 20}
