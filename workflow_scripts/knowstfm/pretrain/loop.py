"""Pretraining: from config entries to a checkpoint, through a loop that survives a kill."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import trange

from knowstfm.io.storage import atomic_path, checksum, read_record
from knowstfm.models.accelerate import Forward, accelerated
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import build_backbone
from knowstfm.models.checkpoint import load_backbone, save_backbone
from knowstfm.models.device import choose_device
from knowstfm.models.task import Episode, Task
from knowstfm.pretrain.curve import plot_losses
from knowstfm.pretrain.optimisers import build_optimisers
from knowstfm.pretrain.recipes import Recipe, build_recipe
from knowstfm.pretrain.state import RunState
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.draw import Draw, Prior

MAX_SKIPPED_IN_A_ROW = 50
# A CPU builds new bfloat16 kernels for each new table shape, which a model smaller than this never earns back.
MIN_BFLOAT16_PARAMETERS = 200_000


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
    start: str | PathLike[str] | None = None,
) -> None:
    """`recipe` holds a recipe's `name` and any overrides. With `dump`, tables come from there and not on the fly.

    `tuned` is a record of the keys of `prior` that a search chose. `start` is a checkpoint to go on from.
    `code` is a digest of the source: a run killed before the code changed is not resumed after it.
    """
    plan = build_recipe(**recipe)
    torch.manual_seed(plan.seed)
    if backbone == "kernelnet":  # so that it is never asked for what its prior does not hold
        settings = {"one_cohort_only": prior.get("mixture") != "all", **settings}
    model = build_backbone(backbone, **settings)
    if start:
        model.load_state_dict(load_backbone(start).state_dict())
    if tuned:
        prior = {**prior, **read_record(tuned)}
    if prior["generator"] == "default" and model.max_classes is not None:
        # That prior draws whole transcriptomes, which only the default backbone can read.
        prior = {"max_columns": model.max_columns, "max_classes": model.max_classes, **prior}
    source = {"generator": "file", "path": dump} if dump else prior
    metadata = {"backbone": backbone, "prior": dict(prior), "code": code}
    if start:
        metadata["start_sha256"] = checksum(start)
    if "path" in source:
        metadata["dump_sha256"] = checksum(source["path"])
    steps = pd.RangeIndex(1, plan.steps + 1, name="step")
    values = pretrain(model, build_prior(source), plan, checkpoint, metadata, device, keep_state=keep_state)
    history = pd.Series(values, steps, float, "loss")
    with atomic_path(losses) as scratch:
        history.to_csv(scratch, float_format="%.5f")
    if curve is not None:
        plot_losses(history, Path(checkpoint).stem, curve)


def pretrain(
    model: Backbone,
    prior: Prior,
    recipe: Recipe,
    checkpoint: str | PathLike[str],
    metadata: Mapping[str, Any] | None = None,
    device: str = "auto",
    save_seconds: float = 60,
    after_step: Callable[[int], None] | None = None,
    keep_state: bool = False,
) -> list[float]:
    """Train `model` in place, save it to `checkpoint` and return each step's loss (NaN: not finite, so skipped).

    Called again after a kill, it goes on from its last save and ends on the same weights. Saves are named after the
    model's settings, the recipe and `metadata`, so put in `metadata` whatever else tells runs apart, such as the prior.
    `after_step` is told how many steps are done. With `keep_state`, the last save outlives the run, so that a lost
    checkpoint is written again without training.
    """
    place = choose_device(device)
    small = sum(parameter.numel() for parameter in model.parameters()) < MIN_BFLOAT16_PARAMETERS
    if recipe.precision == "auto" and place.type == "cpu" and small:
        recipe = replace(recipe, precision="float32")
    description = {**(metadata or {}), "recipe": asdict(recipe)}
    identity = hashlib.sha256(json.dumps([repr(model.settings), description], sort_keys=True).encode()).hexdigest()
    unfinished = Path(f"{checkpoint}.{identity[:12]}.resume")
    state = RunState(model, build_optimisers(model.to(place).train(), recipe), average={}, losses=[])
    if unfinished.exists():
        state.restore(unfinished)

    done, saved_at = len(state.losses), time.monotonic()
    first_averaged = recipe.steps - round(recipe.averaged * recipe.steps)
    with (
        accelerated(model, recipe.precision, recipe.compile, recipe.steps) as forward,
        trange(done, recipe.steps, initial=done, total=recipe.steps, desc="pretraining", mininterval=1) as steps,
    ):
        for step in steps:
            state.losses.append(_train_step(model, forward, state.optimisers, prior, recipe, step))
            recent = np.array(state.losses[-MAX_SKIPPED_IN_A_ROW:])
            if np.isfinite(recent).any():
                steps.set_postfix(loss=f"{np.nanmean(recent):.4f}", refresh=False)
            elif len(recent) == min(MAX_SKIPPED_IN_A_ROW, recipe.steps):
                raise FloatingPointError(
                    f"The loss or its gradient was not finite in {len(recent)} steps running, up to step {step + 1}. "
                    "Lower the learning rate, or check the prior's tables."
                )
            if step >= first_averaged:
                _update_average(state, step - first_averaged + 1)
            if time.monotonic() - saved_at >= save_seconds:
                state.save(unfinished)
                saved_at = time.monotonic()
            if after_step is not None:
                after_step(step + 1)

    if keep_state:
        state.save(unfinished)
    model.load_state_dict(model.state_dict() | state.average)
    save_backbone(model.eval(), checkpoint, description | {"skipped_steps": int(np.isnan(state.losses).sum())})
    if not keep_state:
        unfinished.unlink(missing_ok=True)
    return state.losses


def episode_loss(forward: Forward, episode: Episode) -> Tensor:
    return episode.loss(forward(episode.task)).mean()


def _train_step(
    model: Backbone, forward: Forward, optimisers: list[torch.optim.Optimizer], prior: Prior, recipe: Recipe, step: int
) -> float:
    model.zero_grad()
    total = 0.0
    for index in range(step * recipe.accumulate, (step + 1) * recipe.accumulate):
        episode = prior(Draw(recipe.seed, index, recipe.steps * recipe.accumulate, recipe.batch))
        _check_fit(model, episode.task)
        loss = episode_loss(forward, episode.to(next(model.parameters()).device)) / recipe.accumulate
        loss.backward()
        total += loss.item()
    if not math.isfinite(total + torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip, foreach=True).item()):
        return math.nan
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = group["peak_lr"] * recipe.rate_factor(step)
        optimiser.step()
    return total


def _check_fit(model: Backbone, task: Task) -> None:
    sizes = {
        "classes": (task.target.outputs, model.max_classes),
        "columns": (task.support.shape[2], model.column_limit),
    }
    for name, (drawn, limit) in sizes.items():
        if limit is not None and drawn > limit:
            raise ValueError(f"The prior drew {drawn} {name}, but the backbone takes {limit}. Narrow the prior.")


@torch.no_grad()
def _update_average(state: RunState, count: int) -> None:
    for name, parameter in state.model.named_parameters():
        state.average[name] = state.average.get(name, parameter).lerp(parameter, 1 / count)
