"""Rank a panel's columns with a forest, once for each split."""

from typing import TYPE_CHECKING

import pandas as pd
from knowstfm.papers.knowstfm.splits import rank_columns, split_dataset, write_splits
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    table, params = pd.read_parquet(snakemake.input.table), snakemake.params
    splits = split_dataset(table, params.seeds, params.folds)
    write_splits([rank_columns(table, split, **params.forest) for split in splits], snakemake.output.splits)
