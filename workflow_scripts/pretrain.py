"""Pretrain a backbone on a prior."""

import time
from typing import TYPE_CHECKING

from knowstfm.models.checkpoint import read_header
from knowstfm.pipeline.logs import logged
from knowstfm.pipeline.records import write_record
from knowstfm.pretrain.job import pretrain_backbone

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    params, output, start = snakemake.params, snakemake.output, time.perf_counter()
    pretrain_backbone(
        params.backbone,
        params.settings,
        params.prior,
        params.recipe,
        output.checkpoint,
        output.losses,
        curve=output.get("curve"),
        dump=snakemake.input.get("dump") or None,
        tuned=snakemake.input.get("tuned") or None,
        code=params.code,
        device=params.device,
    )
    if facts := output.get("facts"):
        write_record(read_header(output.checkpoint)["metadata"] | {"seconds": time.perf_counter() - start}, facts)
