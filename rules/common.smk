"""What all rules share."""

from pathlib import Path

from snakemake.exceptions import WorkflowError

from knowstfm.pipeline.config import ConfigError, validate
from knowstfm.pipeline.digest import code

try:
    validate(config)
except ConfigError as error:
    raise WorkflowError(str(error)) from None

OUT = f"results/{config['name']}"
LOGS = f"{OUT}/logs"
DOWNLOADS = "downloads"
DATA_DIR = Path(config["data_dir"]).expanduser() if config["data_dir"] else None
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


wildcard_constraints:
    dataset=NAME,
    selection=NAME,
    model=NAME,
    arm=NAME,
    prior=NAME,
    source=NAME,


def growing(amount):
    """A resource that doubles with every retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def unless_stored(paths):
    """The inputs of a rule that makes tables or figures. With `stored`, nothing upstream of it may run."""
    return [] if config["stored"] else paths


def table_files(name):
    return multiext(f"{OUT}/tables/{name}", ".md", ".csv", ".tex")
