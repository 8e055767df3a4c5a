"""Pretrain a backbone on a prior."""

import time
from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.models.checkpoint import read_header
from knowstfm.pipeline.cluster import machine_settings
from knowstfm.pipeline.logs import logged
from knowstfm.pretrain.loop import pretrain_backbone

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    params, output, start = snakemake.params, snakemake.output, time.perf_counter()
    machine = machine_settings(snakemake.config, snakemake.resources)
    pretrain_backbone(
        params.backbone,
        params.settings,
        params.prior,
        {"compile": machine["compile"]} | params.recipe,
        output.checkpoint,
        output.losses,
        curve=output.get("curve"),
        dump=snakemake.input.get("dump") or None,
        tuned=snakemake.input.get("tuned") or None,
        start=snakemake.input.get("start") or None,
        code=params.code,
        device=machine["device"],
        keep_state=snakemake.rule == "pretrain_trial",  # a failure in its batch would delete its checkpoint
    )
    if facts := output.get("facts"):
        measured = {"seconds": time.perf_counter() - start, "device": machine["device"]}
        write_record(read_header(output.checkpoint)["metadata"] | measured, facts)
