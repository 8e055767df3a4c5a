"""Everything that is measured on the support rows before the network runs, and how any rows compare with them."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.features.effects import ClassMembers, ColumnEffects, Scaling, root_mean_square, with_log_codes
from knowstfm.models.kernelnet import survey
from knowstfm.models.kernelnet.basis import FEATURES, Basis, trends
from knowstfm.models.kernelnet.inputs import invert
from knowstfm.models.kernelnet.kernel import FIXED_VIEWS, KernelRows, inner_products
from knowstfm.models.kernelnet.neighbours import GRAPH_INPUTS, GRAPH_TESTS, LINK_INPUTS, LinkStatistics, Neighbours
from knowstfm.models.kernelnet.products import weighted_products
from knowstfm.models.kernelnet.signature import EVIDENCE_INPUTS, EVIDENCE_TESTS, EvidenceStatistics
from knowstfm.models.kernelnet.situation import SITUATIONS, situation_of
from knowstfm.models.kernelnet.survey import ColumnInputs, focus_columns
from knowstfm.models.task import Task

MIN_RIDGE, RIDGE_GROWTH = 0.1, 4  # of the whitener; it grows with columns per row, as the covariance gets noisier
RARE_LEVEL_GAIN = 4  # sharing a rare level counts like sharing a z score of 2
EVIDENCE_SALIENCE = 2  # a study's top column enters the focus like one whose t statistic is so much higher


@dataclass(frozen=True)
class EncodedRows:
    scores: Tensor  # (B, R, C) z scores
    pooled: Tensor | None  # (B, R, C) z scores of each column together with its neighbours
    features: Tensor  # (B, R, F), of the focus columns
    rare_levels: Tensor  # (B, R, M)

    def emphasised(self, emphasis: Tensor, focus: Tensor) -> EncodedRows:
        """With each column's departures from its mean multiplied by `emphasis`, (C,) or (R, C)."""
        features = self.features * focus_columns(torch.atleast_2d(emphasis)[None], focus).repeat_interleave(
            FEATURES.width, 2
        )
        emphasis = emphasis.to(self.scores.dtype)
        pooled = None if self.pooled is None else self.pooled * emphasis
        return EncodedRows(self.scores * emphasis, pooled, features, self.rare_levels)


@dataclass(frozen=True)
class MeasuredTable:
    situation: Tensor  # (SITUATIONS,)
    classes: ClassMembers
    information: Tensor  # (B, S, 1): `Target.information`
    evidence: tuple[Tensor, Tensor] | None  # the signature's slopes (B, K, C), and the first trust in it
    covariates: Tensor | None  # (B, M) bool, of the focus columns
    categorical: Tensor  # (B, C)
    scaling: Scaling
    graph: tuple[Neighbours, Scaling] | None
    focus: Tensor  # (B, M): the columns that differ most between the classes
    basis: Basis
    whitener: Tensor  # (B, M, M): the inverse covariance within classes of the focus columns
    support: EncodedRows
    per_column: ColumnInputs
    per_table: Tensor  # (B, PER_TABLE)

    @property
    def is_other_platform(self) -> bool:
        return bool(self.situation[SITUATIONS.starts["other_platform"]])

    @property
    def is_endpoint(self) -> bool:
        return bool(self.situation[SITUATIONS.starts["endpoint"]])

    @classmethod
    @torch.no_grad()
    def measure(cls, task: Task, focus_size: int, dtype: torch.dtype) -> MeasuredTable:
        """What spans all columns gets `dtype`, and the rest keeps the task's.

        Where the task has many labellings of the same rows, all that reads no label is measured once.
        """
        raw, tables, columns = task.support, len(task.labels), task.support.shape[2]
        exact_classes = ClassMembers.of(task.target.memberships(task.labels).to(raw.dtype))
        classes, information = exact_classes.to(dtype), task.target.information(task.labels).to(raw.dtype)[..., None]
        categorical = torch.zeros_like(raw[:, 0], dtype=torch.bool) if task.categorical is None else task.categorical
        effects, scaling, scores = ColumnEffects.measure(raw, categorical, classes)
        own, salience = survey.ColumnStatistics(scores, effects, classes), effects.salience()
        # Where every column is in focus, a covariate is a column like any other.
        covariates = task.covariates if columns > focus_size else None
        covariates = covariates if covariates is not None and covariates.any() and not covariates.all() else None
        situation = situation_of(task, covariates is not None)
        of_columns = {"own": survey.COLUMN_INPUTS(own, 1), "marker": survey.MARKER_INPUTS(own, 1)}
        of_table = {"own": survey.TABLE_INPUTS(own), "marker": survey.MARKER_TESTS(own), "situation": situation}
        of_table["uneven_information"] = 2 * information.std(1, correction=0)

        graph, pooled, evidence = None, None, None
        if task.graph is not None:
            neighbours = Neighbours.of(task.graph, dtype)
            links = LinkStatistics(neighbours, scores, effects.moderated, classes)
            graph, pooled, of_columns["links"] = (neighbours, links.scaling), links.pooled, LINK_INPUTS(links, 1)
            of_table |= {"graph": GRAPH_INPUTS(links), "graph_tests": GRAPH_TESTS(links)}
        if task.evidence is not None:
            told = EvidenceStatistics(task.evidence.to(dtype), scores, effects, classes)
            evidence, salience = (
                (told.slopes, told.first_trust().to(raw.dtype)),
                salience + EVIDENCE_SALIENCE * told.sizes,
            )
            of_columns["evidence"], of_table["evidence"] = EVIDENCE_INPUTS(told, 1), EVIDENCE_TESTS(told)
        if task.other_platform:
            of_columns["level"], of_table["level"] = (each.to(dtype) for each in levels(scaling))
        if task.cohort is not None:
            of_columns["cohort"] = task.cohort.to(dtype)
            of_table["cohort"] = 2 * (own.beyond_chance.div(4).softmax(1)[:, None] @ of_columns["cohort"].mT)[:, 0]
        if covariates is not None:
            covariates = covariates.expand(tables, -1)
            effect = covariates * own.plain.maximum(effects.by_level).log1p()
            of_columns["covariate"] = torch.stack([covariates, effect], 1)
            of_table["covariate"] = torch.stack([covariates.sum(1).log1p() - 1, effect.amax(1) - 1], 1)
            salience = salience.masked_fill(covariates, torch.inf)
        per_column = ColumnInputs.of(tables, **of_columns)
        per_table = survey.PER_TABLE.filled(salience[:, 0], **of_table)

        focus = salience.topk(min(focus_size, columns), dim=1).indices
        focused, focused_scores, are_categorical = in_focus(raw, scaling, categorical, focus)
        basis, features = Basis.fit(focused, focused_scores, are_categorical)
        support = EncodedRows(scores, pooled, features, basis.rare_levels(focused))
        whitener = fit_whitener(trends(features), exact_classes)
        covariates = None if covariates is None else covariates.gather(1, focus)
        known = situation, exact_classes, information, evidence, covariates
        return cls(*known, categorical, scaling, graph, focus, basis, whitener, support, per_column, per_table)

    @torch.no_grad()
    def encode(self, raw: Tensor) -> EncodedRows:
        scores, pooled = self.scaling(with_log_codes(raw, self.categorical), self.support.scores.dtype), None
        if self.graph is not None:
            neighbours, scaling = self.graph
            pooled = scaling(torch.add(*neighbours.sums(scores)))
        focused, focused_scores, _ = in_focus(raw, self.scaling, self.categorical, self.focus)
        return EncodedRows(scores, pooled, self.basis(focused, focused_scores), self.basis.rare_levels(focused))

    def compare(self, rows: EncodedRows, weightings: Tensor) -> KernelRows:
        """Inner products of `rows` with the support rows and with themselves, once, for every round to reuse."""
        support, weights = self.support, survey.WEIGHTINGS.split(weightings, 1)
        views = {"plain": weighted_products(rows.scores, support.scores, weights["plain"])}
        if rows.pooled is not None and support.pooled is not None:
            views["pooled"] = weighted_products(rows.pooled, support.pooled, weights["pooled"])
        rare_weights = focus_columns(weights["rare_levels"], self.focus)[:, None]
        for column in support.rare_levels.isfinite().any(1).any(0).nonzero()[:, 0].tolist():
            codes, weight = rows.rare_levels[:, None, :, column], RARE_LEVEL_GAIN * rare_weights[..., column]
            same = codes[..., None] == support.rare_levels[:, None, None, :, column]
            matches, rare_norms = views.get("rare_levels", (0, 0))
            views["rare_levels"] = matches + weight[..., None] * same, rare_norms + weight * codes.isfinite()
        focused = trends(rows.features)
        views["whitened_focus"] = inner_products(focused @ self.whitener, focused, trends(support.features))
        products, norms = zip(*(views[name] for name in FIXED_VIEWS.widths if name in views), strict=True)
        signature, places = self.signature(rows, weights["signature"]), FIXED_VIEWS.places(views)
        return KernelRows(
            rows.features, torch.cat(products, 1), torch.cat(norms, 1), places, signature, rows.scores.dtype
        )

    def signature(self, rows: EncodedRows, weights: Tensor) -> Tensor | None:
        """(B, R, K), scaled so that the support rows' is as large as their memberships."""
        if self.evidence is None:
            return None
        slopes = (self.evidence[0] * weights * weights.shape[2]).mT
        of_support, members = self.support.scores @ slopes, self.classes.onehot - self.classes.shares
        gain = root_mean_square(members.flatten(1), 1) / root_mean_square(of_support.flatten(1), 1)
        return (of_support if rows is self.support else rows.scores @ slopes) * gain[:, None, None]


def in_focus(raw: Tensor, scaling: Scaling, categorical: Tensor, focus: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The focus columns' values, their z scores at the values' own precision, and which of them are categorical."""
    values, categorical = focus_columns(raw, focus), categorical.take_along_dim(focus, 1)
    return values, scaling.of_columns(focus)(with_log_codes(values, categorical)), categorical


def levels(scaling: Scaling) -> tuple[Tensor, Tensor]:
    """Each column's mean among all columns' (B, 1, C), and how far those means differ, in deviations of one (B, 1)."""
    means, spread = scaling.centre[:, 0], scaling.spread[:, 0].median(1, keepdim=True).values
    means = means - means.mean(1, keepdim=True)
    scatter = root_mean_square(means, 1)[:, None]
    return (means / (scatter + spread)).clamp(-3, 3)[:, None], (scatter / spread + 0.1).log()


def fit_whitener(values: Tensor, classes: ClassMembers) -> Tensor:
    _, rows, columns = values.shape
    residuals = values - classes.onehot @ classes.means(values)
    precision = invert(residuals.mT @ residuals / rows, values.new_tensor(MIN_RIDGE + RIDGE_GROWTH * columns / rows))
    return precision / ((values @ precision) * values).sum(2).mean(1).clamp_min(1e-3)[:, None, None]
