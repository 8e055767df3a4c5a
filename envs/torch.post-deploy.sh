#!/bin/sh
# Lets this environment import the library of whichever checkout runs it. Snakemake clears PYTHONPATH for conda jobs.
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo 'import os, sys; sys.path.extend(filter(None, [os.environ.get("KNOWSTFM_LIBRARY")]))' >"$packages/knowstfm.pth"
