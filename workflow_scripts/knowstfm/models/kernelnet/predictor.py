"""KernelNet together with its labelled rows."""

from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from knowstfm.models.backbone import Predictor
from knowstfm.models.kernelnet.neighbours import credibility
from knowstfm.models.kernelnet.signature import evidence_credibility
from knowstfm.models.kernelnet.survey import PER_TABLE
from knowstfm.models.task import Task, with_gradients
from knowstfm.targets.classes import ClassTarget

if TYPE_CHECKING:
    from knowstfm.models.kernelnet.network import Context, KernelNet

MAX_CONTEXT = 1500  # rows in one solve, whose cost is cubic
MIN_PER_CLASS = 10  # in each context, where the class has as many
SURVEY_WORK = 7e9  # context rows squared x columns: 20,000 columns at 590 rows, and 7,000 at 1,000
MOST_BUDGETED_ROWS = 1250  # more rows do not cost further columns
QUERY_CELLS, MIN_QUERY_ROWS = 4_000_000, 100  # in one pass
CELLS_PER_SUPPORT_ROW, CELLS_PER_CLASS = 4, 64  # roughly what a query row takes, besides its columns
RELABELLED_CELLS, CELLS_PER_COLUMN, CELLS_PER_PAIR = 40_000_000, 100, 80  # in one pass over many labellings
FULL_CREDIBILITY = 0.99  # above it, a pass without the graph would change too little to be worth its time
FULL_EVIDENCE_CREDIBILITY = 0.9
MOST_EXACT_COLUMNS = 1000  # in a wider table, what spans all columns is float32

_frozen: WeakKeyDictionary[KernelNet, tuple[Tensor, dict[torch.dtype, KernelNet]]] = WeakKeyDictionary()


class KernelPredictor(Predictor):
    """KernelNet studies the support rows once. Many rows are split into contexts, whose logits are averaged.

    The kernels and the ridge run in float64, since they magnify rounding, which differs between batches of rows.
    Sums over many columns average it out, so they run in float32, at twice the speed.
    """

    model: KernelNet

    def __init__(self, model: KernelNet, task: Task) -> None:
        is_wide = task.support.shape[2] > MOST_EXACT_COLUMNS
        super().__init__(frozen(model, torch.float32 if is_wide else torch.float64), task)
        task, target = self.task, task.target
        self.contexts: list[tuple[Tensor, Context]] = []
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

    def study(self, task: Task) -> list[tuple[Tensor, Context]]:
        """Shares (B, 1, 1) and contexts. Knowledge counts as far as the rows bear it out, or tuning vouched for it."""
        context = self.model.fitted_context(task)
        tests = PER_TABLE.split(context.table.per_table.double(), 1)
        of_graph, of_evidence = credibility(tests["graph_tests"]), evidence_credibility(tests["evidence"])
        is_vouched = task.graph is None or any(slot.state_dict() for slot in self.model.graph_slots())
        of_graph = of_graph.masked_fill((of_graph > FULL_CREDIBILITY) | is_vouched, 1)
        of_evidence = of_evidence.masked_fill((of_evidence > FULL_EVIDENCE_CREDIBILITY) | (task.evidence is None), 1)
        studied = [((of_graph * of_evidence)[:, None, None], context)]
        for share, without in [
            ((1 - of_graph) * of_evidence, replace(task, graph=None)),
            (of_graph * (1 - of_evidence), replace(task, evidence=None)),
            ((1 - of_graph) * (1 - of_evidence), replace(task, graph=None, evidence=None)),
        ]:
            if share.any():
                studied.append((share[:, None, None], self.model.fitted_context(without)))
        return studied

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> Tensor:
        return torch.cat([self.emphasised_outputs(part, None) for part in self.queries(rows)])

    @torch.no_grad()
    def relabelled_outputs(self, labels: np.ndarray, evidence: np.ndarray | None, rows: np.ndarray) -> Tensor:
        if labels.shape[1] > MAX_CONTEXT:  # the labels then decide which rows share a context
            return super().relabelled_outputs(labels, evidence, rows)
        together, outputs = max(RELABELLED_CELLS // self.cells_per_labelling(), 1), []
        for contexts in map(self.study, self.relabelled_tasks(labels, evidence, together)):
            outputs.append(torch.cat([self.blend(contexts, part, None) for part in self.queries(rows)], 1))
        return torch.cat(outputs)

    def cells_per_labelling(self) -> int:
        """Roughly, of the states of the columns and of the matrices over the rows."""
        _, support, columns = self.task.support.shape
        return (CELLS_PER_COLUMN + self.task.classes**2) * columns + CELLS_PER_PAIR * support * (
            support + MIN_QUERY_ROWS
        )

    def queries(self, rows: np.ndarray) -> tuple[Tensor, ...]:
        """In parts (1, Q, C) of bounded memory."""
        _, support, columns = self.task.support.shape
        cells = columns + CELLS_PER_SUPPORT_ROW * min(support, MAX_CONTEXT) + CELLS_PER_CLASS * self.task.classes
        query = torch.from_numpy(np.require(rows, requirements="W")).to(self.task.support)[None]
        return query.split(max(QUERY_CELLS // cells, MIN_QUERY_ROWS), 1)

    @torch.no_grad()
    def left_out_outputs(self) -> Tensor:
        return torch.cat([self.model.left_out_outputs(context)[0] for _, context in self.contexts])

    def emphasised_outputs(self, rows: Tensor, emphasis: Tensor | None) -> Tensor:
        return self.blend(self.contexts, rows, emphasis)[0]

    def blend(self, contexts: list[tuple[Tensor, Context]], rows: Tensor, emphasis: Tensor | None) -> Tensor:
        logits = [share * self.model.answer(context, rows, emphasis) for share, context in contexts]
        return torch.stack(logits).sum(0) + self.correction


@with_gradients()
def frozen(model: KernelNet, survey_dtype: torch.dtype) -> KernelNet:
    """A float64 copy, but for its survey. Copying is slow, so it is kept for as long as the weights stay the same."""
    weights = torch.cat([each.flatten() for each in model.state_dict().values()])
    known, copies = _frozen.get(model, (weights, {}))
    if known.device != weights.device or not known.equal(weights):
        copies = {}
    if survey_dtype not in copies:
        copies[survey_dtype] = deepcopy(model).double().requires_grad_(False)
        copies[survey_dtype].survey.to(survey_dtype)
    _frozen[model] = weights, copies
    return copies[survey_dtype]


def column_budget(rows: int) -> int:
    return int(SURVEY_WORK / min(rows, MOST_BUDGETED_ROWS) ** 2)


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
