"""Split a table whose columns are all kept."""

from typing import TYPE_CHECKING

import pandas as pd
from knowstfm.papers.knowstfm.splits import split_dataset, write_splits
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    splits = split_dataset(pd.read_parquet(snakemake.input.table), snakemake.params.seeds, snakemake.params.folds)
    write_splits(splits, snakemake.output.splits)
