"""Record an architecture's settings and count its parameters."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from knowstfm.io.storage import write_record
from knowstfm.models.catalog import build_backbone
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    model = build_backbone(snakemake.params.backbone, **snakemake.params.settings)
    count = sum(weights.numel() for weights in model.parameters())
    write_record({"settings": asdict(model.settings), "parameters": count}, snakemake.output.facts)
