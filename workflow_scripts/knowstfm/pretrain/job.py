"""One pretraining as the workflow runs it: from config entries to a checkpoint and its loss curve."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from knowstfm.io.storage import atomic_path, checksum, read_record
from knowstfm.models.catalog import build_backbone
from knowstfm.pretrain.curve import plot_losses
from knowstfm.pretrain.loop import pretrain
from knowstfm.pretrain.recipes import build_recipe
from knowstfm.priors.catalog import build_prior


def pretrain_backbone(
    backbone: str,
    settings: Mapping[str, Any],
    prior: Mapping[str, Any],
    recipe: Mapping[str, Any],
    checkpoint: str | PathLike[str],
    losses: str | PathLike[str],
    curve: str | PathLike[str] | None = None,
    dump: str | PathLike[str] | None = None,
    tuned: str | PathLike[str] | None = None,
    code: str = "",
    device: str = "auto",
    keep_state: bool = False,
) -> None:
    """`recipe` holds a recipe's `name` and any overrides. With `dump`, tables come from there and not on the fly.

    `tuned` is a record of the keys of `prior` that a search chose.
    `code` is a digest of the source: a run killed before the code changed is not resumed after it.
    """
    plan = build_recipe(**recipe)
    torch.manual_seed(plan.seed)
    model = build_backbone(backbone, **settings)
    if tuned:
        prior = {**prior, **read_record(tuned)}
    if prior["generator"] == "default" and model.max_classes is not None:
        # That prior draws whole transcriptomes, which only the default backbone can read.
        prior = {"max_columns": model.max_columns, "max_classes": model.max_classes, **prior}
    source = {"generator": "file", "path": dump} if dump else prior
    metadata = {"backbone": backbone, "prior": dict(prior), "code": code}
    if "path" in source:
        metadata["dump_sha256"] = checksum(source["path"])
    steps = pd.RangeIndex(1, plan.steps + 1, name="step")
    values = pretrain(model, build_prior(source), plan, checkpoint, metadata, device, keep_state=keep_state)
    history = pd.Series(values, steps, float, "loss")
    with atomic_path(losses) as scratch:
        history.to_csv(scratch, float_format="%.5f")
    if curve is not None:
        plot_losses(history, Path(checkpoint).stem, curve)
