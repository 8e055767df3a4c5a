"""KernelNet together with its labelled rows."""

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from knowstfm.models.backbone import Predictor
from knowstfm.models.kernelnet.neighbours import credibility
from knowstfm.models.task import Task

if TYPE_CHECKING:
    from knowstfm.models.kernelnet.network import Context, KernelNet

MAX_CONTEXT = 1500  # rows in one solve, whose cost is cubic
MIN_PER_CLASS = 10  # in each context, where the class has as many
SURVEY_WORK = 1e10  # context rows squared x columns: 60,000 columns at 400 rows, 4,444 at 1,500
QUERY_CELLS = 1_000_000


class KernelPredictor(Predictor):
    """KernelNet studies the support rows once. Many rows are dealt into contexts, whose logits are averaged.

    It runs in float64, where a row's probabilities are the same in any batch.
    """

    model: "KernelNet"

    def __init__(self, model: "KernelNet", task: Task) -> None:
        super().__init__(deepcopy(model).double().requires_grad_(False), task)
        task, counts = self.task, self.task.labels[0].bincount()
        self.contexts: list[tuple[float, Context]] = []
        self.correction = torch.zeros_like(counts, dtype=torch.float64)
        hands = deal(task.labels[0].cpu().numpy())
        for hand in hands:
            part = replace(task, support=task.support[:, hand], labels=task.labels[:, hand])
            self.contexts += [(share / len(hands), context) for share, context in self.study(part)]
            self.correction += (counts.double() / part.labels[0].bincount()).log() / len(hands)

    def study(self, task: Task) -> list[tuple[float, "Context"]]:
        """Contexts and their shares. A graph counts as far as the rows bear it out, unless tuning vouched for it."""
        context = self.model.study(task).slim()
        vouched = any(slot.state_dict() for slot in self.model.graph_slots())
        if task.graph is None or vouched or (share := credibility(context.table.per_table).item()) > 0.99:
            return [(1, context)]
        return [(share, context), (1 - share, self.model.study(replace(task, graph=None)).slim())]

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> Tensor:
        _, support, columns = self.task.support.shape
        chunk = max(QUERY_CELLS // (columns + 4 * min(support, MAX_CONTEXT) + 64 * self.task.classes), 100)
        query = torch.from_numpy(rows).to(self.task.support)[None]
        return torch.cat([self.emphasised_outputs(part, None) for part in query.split(chunk, 1)])

    def emphasised_outputs(self, rows: Tensor, emphasis: Tensor | None) -> Tensor:
        logits = [share * self.model.classify(context, rows, emphasis)[0] for share, context in self.contexts]
        return torch.stack(logits).sum(0) + self.correction


def column_budget(rows: int) -> int:
    return int(SURVEY_WORK / min(rows, MAX_CONTEXT) ** 2)


def deal(labels: np.ndarray) -> list[np.ndarray]:
    """Stratified sets of about MAX_CONTEXT rows at most. A rare class's rows go into several, so that none lacks it."""
    hands = -(-len(labels) // MAX_CONTEXT)
    dealt: list[list[np.ndarray]] = [[] for _ in range(hands)]
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        each = max(-(-len(members) // hands), min(len(members), MIN_PER_CLASS))
        # A fixed shuffle, since a file's order may follow batches or dates.
        shuffled = np.random.default_rng(label).permutation(members)
        for hand, rows in zip(dealt, np.resize(shuffled, (hands, each)), strict=True):
            hand.append(rows)
    return [np.sort(np.concatenate(hand)) for hand in dealt]
