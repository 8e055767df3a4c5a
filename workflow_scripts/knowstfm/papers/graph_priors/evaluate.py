"""A pretrained model on the stored splits. It meets real rows only here, in context."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
import torch

from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import load_backbone
from knowstfm.models.task import Task
from knowstfm.papers.graph_priors.tasks import SplitTask
from knowstfm.targets.class_metrics import roc_auc
from knowstfm.targets.classes import ClassTarget


def validation_aucs(checkpoint: str | PathLike[str], tasks: Mapping[str, SplitTask]) -> list[float]:
    """For each outer fold, the mean AUC over tasks on its inner validation rows. Its test rows play no part."""
    model = load_backbone(checkpoint)
    scores = [
        [
            roc_auc(predict(model, task, ~test & ~validation, validation)[None], task.labels[validation]).value
            for test, validation in zip(task.test, task.validation, strict=True)
        ]
        for task in tasks.values()
    ]
    return np.nanmean(scores, axis=0).tolist()


def out_of_fold(checkpoints: Sequence[str | PathLike[str]], tasks: Mapping[str, SplitTask]) -> dict[str, np.ndarray]:
    """Probabilities (R, K) for each task, every row's from the checkpoint of the fold that it tests."""
    pooled = {name: np.empty((len(task.labels), task.labels.max() + 1), np.float32) for name, task in tasks.items()}
    for fold, checkpoint in enumerate(checkpoints):
        model = load_backbone(checkpoint)
        for name, task in tasks.items():
            pooled[name][task.test[fold]] = predict(model, task, ~task.test[fold], task.test[fold])
    return pooled


def predict(model: Backbone, task: SplitTask, support: np.ndarray, query: np.ndarray) -> np.ndarray:
    rows = task.rows.copy()
    for column in np.flatnonzero(task.categorical):
        # Number the categories that the support has. One that only other rows have counts as missing.
        seen = np.unique(rows[support, column])
        rows[:, column] = np.where(np.isin(rows[:, column], seen), seen.searchsorted(rows[:, column]), np.nan)
    context, labels, asked, flags = (
        torch.from_numpy(part)[None] for part in (rows[support], task.labels[support], rows[query], task.categorical)
    )
    problem = Task(context, labels, asked, ClassTarget(int(task.labels.max()) + 1), categorical=flags)
    return model.predict(problem.to(next(model.parameters()).device))[0].softmax(-1).cpu().numpy()
