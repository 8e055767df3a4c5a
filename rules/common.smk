# What all rules share.

import re
from pathlib import Path

from snakemake.exceptions import WorkflowError

from knowstfm.experiment.baselines import BASELINES
from knowstfm.experiment.grid import ALL_COLUMNS, BASELINE_ARM, TRACKS, WIKIDATA, Cell, Grid
from knowstfm.experiment.supplies import DOWNLOADS, SIMULATED, Supplies, remedies, revision
from knowstfm.pipeline.config import ConfigError, require_known, validate
from knowstfm.pipeline.digest import code, model_code
from knowstfm.pipeline.provenance import record_start

try:
    validate(config)
    GRID = Grid(config)
    SUPPLIES = Supplies(GRID)
except ConfigError as error:
    raise WorkflowError(str(error)) from None

OUT = f"results/{config['name']}"
LOGS = f"{OUT}/logs"
DATA_DIR = SUPPLIES.data_dir
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
ANNOUNCED = set()


wildcard_constraints:
    dataset=NAME,
    selection=NAME,
    model=NAME,
    arm=NAME,
    prior=NAME,
    source=NAME,


onstart:
    record_start(config, f"{OUT}/provenance")
    # Under a rate limit, Snakemake 9.27 gains a timer thread with every finished job, and each wakes it every second.
    # Its default limit is one that no run reaches. A user's own stays.
    limit = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def one_of(names):
    """A wildcard constraint."""
    return "|".join(map(re.escape, names)) or "(?!)"


def growing(amount):
    """A resource that doubles with every retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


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
