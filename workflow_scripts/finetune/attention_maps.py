"""Tune one model on a panel's first split, and record its attention between columns."""

from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.papers.knowstfm.arms import load_arm
from knowstfm.papers.knowstfm.attention import attention_facts
from knowstfm.papers.knowstfm.splits import read_columns, read_splits
from knowstfm.pipeline.cluster import machine_settings
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    machine = machine_settings(snakemake.config, snakemake.resources)
    arm, _ = load_arm(dict(snakemake.input.items()), snakemake.params.arm, machine)
    split = read_splits(snakemake.input.splits)[0]
    write_record(attention_facts(arm, read_columns(snakemake.input.table, [split]), split), snakemake.output.facts)
