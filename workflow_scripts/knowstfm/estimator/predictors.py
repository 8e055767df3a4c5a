"""A backbone together with its labelled rows, ready for queries."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

from knowstfm.models.backbone import Backbone
from knowstfm.models.default.neighbours import credibility
from knowstfm.models.default.network import Context, KernelNet
from knowstfm.models.task import Task

MAX_CONTEXT = 1500  # rows in one of KernelNet's solves, whose cost is cubic
MIN_PER_CLASS = 10  # in each context, where the class has as many
SURVEY_WORK = 1e10  # context rows squared x columns: 60,000 columns at 400 rows, 4,444 at 1,500
QUERY_CELLS = 1_000_000
EXPLAINED_ROWS = 200
PATH_POINTS = (0.25, 0.75)  # the midpoint rule, on the way from the columns' means to the rows


@contextmanager
def with_gradients() -> Iterator[None]:
    """Whatever mode the caller has put PyTorch in. A tensor made in inference mode could never enter a gradient."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


@dataclass(frozen=True)
class Examples:
    """The training rows, as every prediction reads them."""

    rows: np.ndarray  # (R, C) float64
    labels: np.ndarray  # (R,)
    categorical: np.ndarray  # (C,)
    graph: sparse.csr_array | None  # (C, C)

    def task(self, model: Backbone) -> Task:
        """With no queries yet, and on the model's device and in its precision."""
        weight = next(model.parameters())
        rows, graph = torch.tensor(self.rows, dtype=weight.dtype)[None], None
        if self.graph is not None:
            ends = torch.from_numpy(np.array(self.graph.sorted_indices().nonzero(), dtype=np.int64))
            ones = torch.ones(ends.shape[1], dtype=weight.dtype)
            graph = torch.sparse_coo_tensor(
                F.pad(ends, (0, 0, 1, 0)), ones, (1, *self.graph.shape), is_coalesced=True, check_invariants=False
            )
            graph = graph if isinstance(model, KernelNet) else graph.to_dense()
        labels, categorical = torch.tensor(self.labels)[None], torch.tensor(self.categorical)[None]
        return Task(rows, labels, rows[:, :0], int(self.labels.max()) + 1, graph, categorical).to(weight.device)


class Predictor:
    """For the backbones that read the support rows anew with every batch of queries."""

    def __init__(self, model: Backbone, examples: Examples) -> None:
        self.model, self.task = model, examples.task(model)

    def logits(self, rows: np.ndarray) -> Tensor:
        return self.model.predict(replace(self.task, query=torch.tensor(rows).to(self.task.support)[None]))[0]

    def emphasised_logits(self, rows: Tensor, emphasis: Tensor) -> Tensor:
        """Logits, with each column's departures from its mean multiplied by `emphasis` (C,)."""
        centre = self.task.support.nanmean(1, keepdim=True)
        return self.model(replace(self.task, query=centre + (rows - centre).nan_to_num(0) * emphasis))[0]

    @cached_property
    @with_gradients()
    def importances(self) -> np.ndarray:
        """Integrated gradients: how far each column moves the training rows towards or from their classes.

        They sum to 1. The gradient at the rows alone would not do: a decisive column has saturated the logits there.
        """
        support, labels = self.task.support, self.task.labels[0]
        chosen = labels.argsort(stable=True)[:: -(-len(labels) // EXPLAINED_ROWS)]
        gain = torch.zeros_like(support[0, 0])
        for share in PATH_POINTS:
            emphasis = torch.full_like(gain, share, requires_grad=True)
            logits = self.emphasised_logits(support[:, chosen], emphasis)
            lead = logits.gather(1, labels[chosen, None])[:, 0] - logits.mean(1)
            gain += torch.autograd.grad((lead / labels[chosen].bincount()[labels[chosen]]).sum(), emphasis)[0]
        gains = gain.double().abs().cpu().numpy()
        return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))


class KernelPredictor(Predictor):
    """KernelNet studies the support rows once. Many rows are dealt into contexts, whose logits are averaged.

    It runs in float64, where a row's probabilities are the same in any batch.
    """

    model: KernelNet

    def __init__(self, model: KernelNet, examples: Examples) -> None:
        super().__init__(deepcopy(model).double().requires_grad_(False), examples)
        task, counts = self.task, self.task.labels[0].bincount()
        self.contexts: list[tuple[float, Context]] = []
        self.correction = torch.zeros_like(counts, dtype=torch.float64)
        hands = deal(examples.labels)
        for hand in hands:
            part = replace(task, support=task.support[:, hand], labels=task.labels[:, hand])
            self.contexts += [(share / len(hands), context) for share, context in self.study(part)]
            self.correction += (counts.double() / part.labels[0].bincount()).log() / len(hands)

    def study(self, task: Task) -> list[tuple[float, Context]]:
        """Contexts and their shares. A graph counts as far as the rows bear it out, unless tuning vouched for it."""
        context = self.model.study(task).slim()
        vouched = any(slot.state_dict() for slot in self.model.graph_slots())
        if task.graph is None or vouched or (share := credibility(context.table.per_table).item()) > 0.99:
            return [(1, context)]
        return [(share, context), (1 - share, self.model.study(replace(task, graph=None)).slim())]

    @torch.no_grad()
    def logits(self, rows: np.ndarray) -> Tensor:
        _, support, columns = self.task.support.shape
        chunk = max(QUERY_CELLS // (columns + 4 * min(support, MAX_CONTEXT) + 64 * self.task.classes), 100)
        query = torch.from_numpy(rows).to(self.task.support)[None]
        return torch.cat([self.emphasised_logits(part, None) for part in query.split(chunk, 1)])

    def emphasised_logits(self, rows: Tensor, emphasis: Tensor | None) -> Tensor:
        logits = [share * self.model.classify(context, rows, emphasis)[0] for share, context in self.contexts]
        return torch.stack(logits).sum(0) + self.correction


def build_predictor(model: Backbone, examples: Examples) -> Predictor:
    return KernelPredictor(model, examples) if isinstance(model, KernelNet) else Predictor(model, examples)


def column_limit(model: Backbone, rows: int) -> int:
    """How many columns selection="auto" keeps."""
    return int(SURVEY_WORK / min(rows, MAX_CONTEXT) ** 2) if isinstance(model, KernelNet) else model.max_columns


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
