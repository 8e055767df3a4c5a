# What all rules share.

import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.exceptions import WorkflowError

from knowstfm.evaluation.baselines import BASELINES
from knowstfm.papers.knowstfm.grid import ALL_COLUMNS, BASELINE_ARM, TRACKS, WIKIDATA, Cell, Grid
from knowstfm.papers.knowstfm.availability import Availability
from knowstfm.pipeline.cluster import Cluster
from knowstfm.pipeline.config import ConfigError, require_known, validate
from knowstfm.pipeline.digest import code, model_code
from knowstfm.pipeline.location import DOWNLOADS, LIBRARY

os.environ["KNOWSTFM_LIBRARY"] = str(LIBRARY.parent)  # for the conda environments in envs/
# glibc returns large blocks when they are freed, so every page of a training step would fault in again. A job's script
# reads these variables as it starts. Other allocators ignore them.
os.environ.setdefault("MALLOC_MMAP_MAX_", "0")
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(1 << 40))
os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")  # and what it keeps comes in large pages


@contextmanager
def explained():
    """Show a fault of the configuration without a traceback."""
    try:
        yield
    except ConfigError as error:
        raise WorkflowError(str(error)) from None


with explained():
    validate(config)
    GRID = Grid(config)
    AVAILABLE = Availability(GRID)
    CLUSTER = Cluster.of_this_run(sys.argv[1:])

OUT = f"results/{config['name']}"
LOGS = f"{OUT}/logs"
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
ANNOUNCED = set()


wildcard_constraints:
    dataset=NAME,
    selection=NAME,
    model=NAME,
    arm=NAME,
    prior=NAME,
    source=NAME,


def one_of(names):
    """A wildcard constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def unless_stored(paths):
    """The inputs of a rule that makes tables or figures. With `stored`, nothing upstream of it may run."""
    return [] if config["stored"] else paths


def announce(lines):
    """Say once, while planning, what the requested targets will lack."""
    for line in lines:
        if line not in ANNOUNCED:
            ANNOUNCED.add(line)
            logger.warning(f'Missing, so its cells will read "not run". {line}')


def table_files(name):
    return multiext(f"{OUT}/tables/{name}", ".md", ".csv", ".tex")
