# For jobs that run no network: downloads, data, graphs, baselines, tables and figures.
# The library itself needs no install: it lies beside the scripts.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - anndata==0.12.19
      - autorank==1.3.0
      - filelock==4.7.0
      - matplotlib==3.11.2
