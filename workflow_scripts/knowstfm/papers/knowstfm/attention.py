"""What Figure 6 shows: attention between columns after tuning on one split."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from knowstfm.evaluation.splits import Split
from knowstfm.models.task import Task
from knowstfm.papers.knowstfm.arms import Arm
from knowstfm.papers.knowstfm.scoring import TrainingSet
from knowstfm.targets.classes import ClassTarget


@torch.no_grad()
def attention_facts(arm: Arm, table: pd.DataFrame, split: Split) -> dict[str, Any]:
    classes, labels = np.unique(table["label"].to_numpy(), return_inverse=True)
    [(fitted, details)] = arm.fit([TrainingSet(split.rows(table)[0], labels[split.train], split.seed)])
    if fitted.feature_graph_ is None:
        raise ValueError("Figure 6 shows the arm `knowstfm`, which has no graph here. Give it `graph: track`.")
    model, graph = fitted.model_.cpu(), torch.tensor(fitted.feature_graph_.toarray(), dtype=torch.float32)[None]
    rows = torch.tensor(table[fitted.selected_features_].to_numpy(np.float32))[None]
    answers = torch.tensor(labels[split.train])[None]
    task = Task(rows[:, split.train], answers, rows[:, split.test], ClassTarget(len(classes)), graph)
    maps = model.feature_attention(task)[0].mean(1).double().round(decimals=4).tolist()
    slots = ["hard" if slot.hard else "no slot" if slot.strength is None else "soft" for slot in model.graph_slots()]
    tuning = f"Tuning kept step {details['best_step']} of {details['steps']}."
    return {"graph": graph[0].int().tolist(), "maps": list(zip(slots, maps, strict=True)), "tuning": tuning}
