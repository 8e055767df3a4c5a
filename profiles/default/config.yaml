# Snakemake reads this on every run, over any other profile, so nothing here may concern resources.
keep-going: true # a failure costs only the cells that need it
# Without `code`, which goes by a script's modification time. Each rule has a digest of its code among its params.
rerun-triggers: [mtime, params, input, software-env]
