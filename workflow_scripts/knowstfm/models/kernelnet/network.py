"""KernelNet. Besides the usual shapes: M focus columns, F = M x FEATURES, and P contrasts between classes."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from knowstfm.models.backbone import Backbone
from knowstfm.models.kernelnet import basis, broad, survey
from knowstfm.models.kernelnet.broad import BroadRidge
from knowstfm.models.kernelnet.endpoints import EndpointReadout
from knowstfm.models.kernelnet.kernel import RidgeFit
from knowstfm.models.kernelnet.predictor import KernelPredictor, column_budget
from knowstfm.models.kernelnet.readout import Readout
from knowstfm.models.kernelnet.rounds import FocusBlock, Round, RowScores, Tokens
from knowstfm.models.kernelnet.table import MeasuredTable
from knowstfm.models.layers import MLP
from knowstfm.models.task import Task
from knowstfm.targets.base import Target

KIND_SPREAD = 0.3  # of the first embeddings of each kind of feature, in a numeric and in a categorical column
LEAST_WEIGHT = 1e-20  # of a column in a view; subnormal numbers are slow


@dataclass(frozen=True)
class KernelNetSettings:
    width: int = 64
    survey_width: int = 32
    feature_width: int = 16
    heads: int = 4
    rounds: int = 3
    focus: int = 64  # columns that get a token and a full basis; the others count through the survey's views
    one_cohort_only: bool = False  # its pretraining had classes alone, and neither evidence nor other platforms


@dataclass(frozen=True)
class Context:
    """What the network has made of the support rows: all that a query needs."""

    table: MeasuredTable
    views: Tensor  # (B, WEIGHTINGS, C) weights of the columns
    summary: Tensor  # (B, 1, E)
    fits: list[RidgeFit]
    target: Target
    labels: Tensor
    broad: BroadRidge | None = None  # a fitted model has it; pretraining and tuning leave the network to itself

    def slim(self) -> Context:
        """Without the (S, S) matrices that queries never read."""
        nothing = self.views.new_empty(0)
        fits = [replace(fit, support=replace(fit.support, products=nothing)) for fit in self.fits]
        return replace(self, fits=[*(replace(fit, inverse=nothing) for fit in fits[:-1]), fits[-1]])


class KernelNet(Backbone):
    max_columns = 60_000
    mixed_precision = False
    weighs_all_columns = takes_sparse_graph = True

    def __init__(self, settings: KernelNetSettings) -> None:
        super().__init__(settings)
        width = settings.width
        self.survey = survey.Survey(settings.survey_width, width)
        self.embed_column = MLP(
            settings.survey_width + survey.PER_COLUMN.width + basis.FOCUS_INPUTS.width, width, width
        )
        self.embed_feature = nn.Linear(basis.FEATURE_INPUTS.width, settings.feature_width)
        self.feature_kinds = nn.Parameter(KIND_SPREAD * torch.randn(2 * basis.FEATURES.width * settings.feature_width))
        self.rounds = nn.ModuleList(
            Round(width, settings.feature_width, settings.heads, final=number == settings.rounds - 1)
            for number in range(settings.rounds)
        )
        self.readout = Readout(width, settings.rounds)
        self.endpoint_readout = EndpointReadout(width, settings.rounds)
        self.takes_endpoints = self.takes_evidence = self.travels = not settings.one_cohort_only

    def adapted_blocks(self) -> list[nn.Module]:
        return [module for module in self.modules() if isinstance(module, FocusBlock)]

    def condition(self, task: Task) -> KernelPredictor:
        return KernelPredictor(self, task)

    def column_budget(self, rows: int) -> int:
        return column_budget(rows)

    def forward(self, task: Task) -> Tensor:
        return self.answer(self.study(task), task.query)

    def study(self, task: Task) -> Context:
        """Reads the support rows alone."""
        table = MeasuredTable.measure(task, self.settings.focus, self.survey.embed.weight.dtype)
        surveyed, summary, log_weights = self.survey(table.per_column, table.per_table, table.situation)
        views, summary = log_weights.softmax(2).clamp_min(LEAST_WEIGHT), summary.to(task.support.dtype)
        support = table.compare(table.support, views)

        with torch.no_grad():
            focus = basis.FocusStatistics(table.basis, support.features, table.classes)
            per_feature = basis.FEATURE_INPUTS(focus).unflatten(1, (-1, basis.FEATURES.width))
            graph = None if table.graph is None else table.graph[0].among(table.focus)
        focused = survey.focus_columns(surveyed, table.focus).mT, table.per_column.of_columns(table.focus)
        columns = self.embed_column(torch.cat([*focused, basis.FOCUS_INPUTS(focus)], 2)) + summary[:, None]
        kinds = self.feature_kinds.view(2, basis.FEATURES.width, -1)[table.basis.categorical.long()]
        state = Tokens(summary[:, None], columns, self.embed_feature(per_feature) + kinds)
        fits: list[RidgeFit] = []
        for each in self.rounds:
            rows = RowScores(table, fits[-1] if fits else None)
            state, fit = each(state, table, support, rows, focus.correlation, graph)
            fits.append(fit)
        return Context(table, views, state.table, fits, task.target, task.labels)

    def answer(self, context: Context, query: Tensor, emphasis: Tensor | None = None) -> Tensor:
        encoded = context.table.encode(query)
        if emphasis is not None:
            encoded = encoded.emphasised(emphasis, context.table.focus)
        rows = context.table.compare(encoded, context.views)
        readout = self.endpoint_readout if context.table.is_endpoint else self.readout
        outputs = readout(context.summary, context.fits, context.table, rows)
        if context.broad is not None:
            outputs = context.broad.blend(outputs, context.broad.of_rows(encoded.scores))
        return context.target.from_standard(outputs, context.labels)

    def fitted_context(self, task: Task) -> Context:
        """`study`, with all that a fitted model needs and no more."""
        context = self.study(task).slim()
        if not context.table.is_endpoint or task.support.shape[2] < broad.MIN_COLUMNS:
            return context
        means = self.endpoint_readout.left_out(context.summary, context.fits, context.table)[..., :1]
        return replace(context, broad=BroadRidge.fit(context.table, task, means))

    def left_out_outputs(self, context: Context) -> Tensor:
        """An endpoint's outputs for the support rows, each as if it had been left out of the ridge."""
        outputs = self.endpoint_readout.left_out(context.summary, context.fits, context.table)
        if context.broad is not None:
            outputs = context.broad.blend(outputs, context.broad.left_out)
        return context.target.from_standard(outputs, context.labels)
