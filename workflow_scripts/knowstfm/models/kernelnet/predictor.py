"""KernelNet together with its labelled rows."""

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from knowstfm.models.backbone import Predictor
from knowstfm.models.kernelnet.neighbours import credibility
from knowstfm.models.kernelnet.survey import PER_TABLE
from knowstfm.models.task import Task
from knowstfm.targets.classes import ClassTarget

if TYPE_CHECKING:
    from knowstfm.models.kernelnet.network import Context, KernelNet

MAX_CONTEXT = 1500  # rows in one solve, whose cost is cubic
MIN_PER_CLASS = 10  # in each context, where the class has as many
SURVEY_WORK = 1e10  # context rows squared x columns: 60,000 columns at 400 rows, 4,444 at 1,500
QUERY_CELLS, MIN_QUERY_ROWS = 1_000_000, 100  # in one pass
CELLS_PER_SUPPORT_ROW, CELLS_PER_CLASS = 4, 64  # roughly what a query row takes, besides its columns
FULL_CREDIBILITY = 0.99  # above it, a pass without the graph would change too little to be worth its time


class KernelPredictor(Predictor):
    """KernelNet studies the support rows once. Many rows are split into contexts, whose logits are averaged.

    It runs in float64, where a row's probabilities are the same in any batch.
    """

    model: "KernelNet"

    def __init__(self, model: "KernelNet", task: Task) -> None:
        super().__init__(deepcopy(model).double().requires_grad_(False), task)
        task, target = self.task, task.target
        self.contexts: list[tuple[float, Context]] = []
        self.correction = task.support.new_zeros(target.outputs)
        row_sets = context_rows(target.strata(task.labels[0].cpu().numpy()), isinstance(target, ClassTarget))
        for rows in row_sets:
            part = (
                task
                if len(row_sets) == 1
                else replace(task, support=task.support[:, rows], labels=task.labels[:, rows])
            )
            self.contexts += [(share / len(row_sets), context) for share, context in self.study(part)]
            if isinstance(target, ClassTarget) and not task.other_platform:
                self.correction += (task.labels[0].bincount().double() / part.labels[0].bincount()).log() / len(
                    row_sets
                )
        if isinstance(target, ClassTarget) and task.other_platform:  # so that all logits hold the training shares
            self.correction = task.labels[0].bincount().double().log()

    def study(self, task: Task) -> list[tuple[float, "Context"]]:
        """Contexts and their shares. A graph counts as far as the rows bear it out, unless tuning vouched for it."""
        context = self.model.study(task).slim()
        vouched = any(slot.state_dict() for slot in self.model.graph_slots())
        tests = PER_TABLE.split(context.table.per_table, 1)["graph_tests"]
        if task.graph is None or vouched or (share := credibility(tests).item()) > FULL_CREDIBILITY:
            return [(1, context)]
        return [(share, context), (1 - share, self.model.study(replace(task, graph=None)).slim())]

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> Tensor:
        _, support, columns = self.task.support.shape
        cells = columns + CELLS_PER_SUPPORT_ROW * min(support, MAX_CONTEXT) + CELLS_PER_CLASS * self.task.classes
        chunk = max(QUERY_CELLS // cells, MIN_QUERY_ROWS)
        query = torch.from_numpy(rows).to(self.task.support)[None]
        return torch.cat([self.emphasised_outputs(part, None) for part in query.split(chunk, 1)])

    @torch.no_grad()
    def left_out_outputs(self) -> Tensor:
        return torch.cat([self.model.left_out_outputs(context)[0] for _, context in self.contexts])

    def emphasised_outputs(self, rows: Tensor, emphasis: Tensor | None) -> Tensor:
        logits = [share * self.model.answer(context, rows, emphasis)[0] for share, context in self.contexts]
        return torch.stack(logits).sum(0) + self.correction


def column_budget(rows: int) -> int:
    return int(SURVEY_WORK / min(rows, MAX_CONTEXT) ** 2)


def context_rows(labels: np.ndarray, are_classes: bool = True) -> list[np.ndarray]:
    """Stratified sets of about MAX_CONTEXT rows at most. A rare class's rows go into several, so that none lacks it."""
    count = -(-len(labels) // MAX_CONTEXT)
    contexts: list[list[np.ndarray]] = [[] for _ in range(count)]
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        each = max(-(-len(members) // count), min(len(members), MIN_PER_CLASS if are_classes else 1))
        # A fixed shuffle, since a file's order may follow batches or dates.
        shuffled = np.random.default_rng(label).permutation(members)
        for context, rows in zip(contexts, np.resize(shuffled, (count, each)), strict=True):
            context.append(rows)
    return [np.sort(np.concatenate(context)) for context in contexts]
