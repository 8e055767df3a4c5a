# Rename these to your cluster's partitions. A job goes to one that can hold it, so `gpu=1` alone selects `gpu`.
partitions:
  cpu: {max_runtime: 2880, max_gpu: 0}
  gpu: {max_runtime: 2880, max_gpu: 1}
