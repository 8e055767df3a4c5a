"""Record a prepared data set's size and classes."""

from typing import TYPE_CHECKING

from knowstfm.data.prepared import read_dataset
from knowstfm.io.storage import write_record
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    features, labels = read_dataset(snakemake.input.table)
    shares = labels.value_counts(normalize=True)
    facts = {"rows": len(features), "columns": features.shape[1], "classes": len(shares), "majority": shares.max()}
    write_record(facts, snakemake.output.facts)
