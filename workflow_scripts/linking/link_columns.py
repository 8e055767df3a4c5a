"""Complete a table's QID file, asking Gemini and Wikidata only for what it lacks."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from knowstfm.data.sheets import Sheet
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.linking import link_columns
from knowstfm.pipeline.location import SERVICES_LOCK
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), FileLock(SERVICES_LOCK):
    # Read from the config, not from params: allowing paid calls or moving an endpoint must rerun nothing.
    settings = LinkSettings(paid_calls=snakemake.config["paid_calls"], **snakemake.config["linking"])
    link_columns(Sheet(**snakemake.params.sheet), snakemake.params.cache, settings)
    shutil.copyfile(snakemake.params.cache, snakemake.output.kept)
    Path(snakemake.output.revision).write_text(snakemake.params.revision)
