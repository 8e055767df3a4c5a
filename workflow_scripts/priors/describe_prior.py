"""Record a dump's size and the shapes of its tables."""

from pathlib import Path
from typing import TYPE_CHECKING

import h5py
from knowstfm.io.storage import write_record
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    with h5py.File(snakemake.input.dump) as dump:
        widths = dump["num_features"][:]
        facts = {
            "generator": snakemake.params.generator,
            "bytes": Path(snakemake.input.dump).stat().st_size,
            "tables": len(widths),
            "columns": [int(widths.min()), int(widths.max())],
            "rows": dump["X"].shape[1],
            "classes": int(dump["max_num_classes"][0]),
        }
    write_record(facts, snakemake.output.facts)
