"""The short jobs of `snakemake check`: each GPU rule's code on a tiny simulated problem, and again on the CPU."""

import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

from knowstfm.data.simulated import Simulation, simulate_panel
from knowstfm.estimator.inputs import resolve_model
from knowstfm.models.backbone import Backbone
from knowstfm.models.catalog import build_backbone
from knowstfm.papers.knowstfm.arms import Arm
from knowstfm.papers.knowstfm.attention import attention_facts
from knowstfm.papers.knowstfm.scoring import TrainingSet
from knowstfm.papers.knowstfm.splits import split_dataset
from knowstfm.pretrain.loop import pretrain_backbone

STEPS = 5
TOLERANCE = 0.01  # of a loss, probability or attention weight, in float32
PANEL = Simulation(samples=36, genes=12, pathways=2, pathway_size=4, planted=1)
PRIOR = {
    "generator": "graph",
    "weights": {"erdos_renyi": 1},
    "shape": {"nodes": [5, 8], "support_rows": [32, 32], "query_rows": 16},
}
REFERENCE = {"device": "cpu", "precision": "float32", "compile": False}

type Settings = Mapping[str, Any]  # device, precision and compile
type NamedValues = Iterator[tuple[str, np.ndarray]]


def rehearse(rule: str, models: Mapping[str, Any], settings: Callable[[], Settings]) -> dict[str, Any]:
    """A record of the device, and of each result's largest difference from the CPU's; or of the error."""
    run = {"run_arm": _tuning, "attention_maps": _attention}.get(rule, _pretraining)
    try:
        given = settings()
        # Five steps in bfloat16 can move a probability by 0.05, so that run has only to stay finite.
        for name, values in run(models, given):
            if not np.isfinite(values).all():
                raise FloatingPointError(f"{name} gave values that are not finite. Try precision=float32.")
        exact = {**given, "precision": "float32"}
        ours, reference = (dict(run(models, each)) for each in (exact, REFERENCE))
    except Exception as error:  # for `check` to show, since this job's own terminal is a file on a cluster
        logging.exception("The rehearsal failed.")
        return {"error": f"{type(error).__name__}: {error}"}
    differences = {name: float(np.abs(ours[name] - reference[name]).max()) for name in ours}
    device = given["device"] if given["device"] == "cpu" else torch.cuda.get_device_name(given["device"])
    return {"device": device, "differences": differences, "tolerance": TOLERANCE}


def _pretraining(models: Mapping[str, Any], settings: Settings) -> NamedValues:
    """Each step's loss."""
    for name, entry in models.items():
        recipe = entry["recipe"] | {"steps": STEPS, "accumulate": 1, "compile": settings["compile"]}
        with TemporaryDirectory() as folder:
            checkpoint, losses = Path(folder, "model.safetensors"), Path(folder, "losses.csv")
            recipe["precision"] = settings["precision"]
            shape = entry.get("settings", {})
            pretrain_backbone(entry["backbone"], shape, PRIOR, recipe, checkpoint, losses, device=settings["device"])
            yield name, pd.read_csv(losses)["loss"].to_numpy()


def _tuning(models: Mapping[str, Any], settings: Settings) -> NamedValues:
    """Validation losses and predictions, of folds that are tuned together as in a real job."""
    table = simulate_panel(0, PANEL)
    splits = split_dataset(table, [0], folds=2)
    labels = pd.factorize(table["label"], sort=True)[0]
    trainings = [TrainingSet(split.rows(table)[0], labels[split.train], split.seed) for split in splits]
    for name, entry in models.items():
        for adaptation in ("full", "knowstfm"):
            results = []
            for split, (fitted, _) in zip(splits, _arm(entry, adaptation, settings).fit(trainings), strict=True):
                results += fitted.predict_proba(split.rows(table)[1]).ravel().tolist()
                results += [fitted.tuning_.loss_after] if fitted.tuning_ else []
            yield f"{name}, {adaptation}", np.array(results)


def _attention(models: Mapping[str, Any], settings: Settings) -> NamedValues:
    table = simulate_panel(0, PANEL)
    for name, entry in models.items():
        # Whether a step helps can turn on rounding, and decides if the slots stay. So no step is taken.
        arm = _arm(entry, "knowstfm", {**settings, "max_steps": 0})
        maps = attention_facts(arm, table, split_dataset(table, [0], folds=2)[0])["maps"]
        yield name, np.array([weights for _, weights in maps])


def _arm(entry: Mapping[str, Any], adaptation: str, settings: Settings) -> Arm:
    chosen = {"adaptation": adaptation, "max_steps": STEPS, **settings}
    return Arm(_model(entry), chosen, control="random" if adaptation == "knowstfm" else None, density=0.5)


def _model(entry: Mapping[str, Any]) -> Backbone:
    """Its weights, or else the untrained backbone, since nothing has been pretrained yet."""
    if "weights" in entry:
        return resolve_model(entry["weights"], classes=2)
    torch.manual_seed(0)
    return build_backbone(entry["backbone"], **entry.get("settings", {})).eval()
