"""A pretrained model on the stored splits. It meets real rows only here, in context."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
import torch

from knowstfm.evaluation.splits import Split, pooled
from knowstfm.models.backbone import Backbone
from knowstfm.models.checkpoint import load_backbone
from knowstfm.models.task import Task
from knowstfm.papers.graph_priors.tasks import NestedTask
from knowstfm.targets.class_metrics import roc_auc
from knowstfm.targets.classes import ClassTarget


def validation_aucs(checkpoint: str | PathLike[str], tasks: Mapping[str, NestedTask]) -> list[float]:
    """For each outer fold, the mean AUC over tasks on its inner validation rows. Its test rows play no part."""
    model = load_backbone(checkpoint)
    scores = [
        [roc_auc(predict(model, task, split)[None], task.labels[split.test]).value for split in task.inner]
        for task in tasks.values()
    ]
    return np.nanmean(scores, axis=0).tolist()


def pooled_probabilities(models: Sequence[Backbone], task: NestedTask) -> np.ndarray:
    """(R, K), every row's from the model of the fold that tests it."""
    predictions = [predict(models[split.fold], task, split) for split in task.outer]
    return pooled(task.outer, predictions)[0].astype(np.float32)


def predict(model: Backbone, task: NestedTask, split: Split) -> np.ndarray:
    rows, support, query = task.rows.copy(), split.train, split.test
    for column in np.flatnonzero(task.categorical):
        # Number the categories that the support has. One that only other rows have counts as missing.
        seen = np.unique(rows[support, column])
        rows[:, column] = np.where(np.isin(rows[:, column], seen), seen.searchsorted(rows[:, column]), np.nan)
    context, labels, asked, flags = (
        torch.from_numpy(part)[None] for part in (rows[support], task.labels[support], rows[query], task.categorical)
    )
    problem = Task(context, labels, asked, ClassTarget(int(task.labels.max()) + 1), categorical=flags)
    return model.predict(problem.to(next(model.parameters()).device))[0].softmax(-1).cpu().numpy()
