# Your cluster's partitions, with their time limits in minutes. Tuning and pretraining go to one with `max_gpu: 1`.
# With no such partition, everything runs on CPUs. `snakemake check --profile slurm` prints the lines that fit.
partitions:
  cpu: {max_runtime: 2880, max_gpu: 0}
  gpu: {max_runtime: 2880, max_gpu: 1}
gres: null # for a cluster that wants --gres in place of --gpus: "gpu:1", or "gpu:a100:1"
