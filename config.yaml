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
