"""Plots of class probabilities, (repeats, samples, classes). `codes` are the samples' positions among the `names`."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from knowstfm.study.figures.style import SQUARE, colours_of, legend_above, short, unit_square
from knowstfm.targets.classes import ClassTarget

_BINS = 5


def roc(probabilities: np.ndarray, codes: np.ndarray, names: Sequence[str]) -> Figure:
    figure, axes = unit_square("False positive rate", "True positive rate", diagonal=True)
    for colour, inside, scores in _each_class(probabilities, codes, names):
        axes.plot(*roc_curve(inside, scores)[:2], color=colour)
    legend_above(figure, colours_of(names))
    return figure


def precision_recall(probabilities: np.ndarray, codes: np.ndarray, names: Sequence[str]) -> Figure:
    figure, axes = unit_square("Recall", "Precision", diagonal=False)
    for colour, inside, scores in _each_class(probabilities, codes, names):
        precision, recall, _ = precision_recall_curve(inside, scores)
        axes.step(recall, precision, color=colour, where="post")
        axes.axhline(inside.mean(), color=colour, linestyle="--", linewidth=0.8)
    legend_above(figure, colours_of(names))
    return figure


def calibration(probabilities: np.ndarray, codes: np.ndarray, names: Sequence[str]) -> Figure:
    """The classes are weighted equally."""
    figure, axes = unit_square("Predicted probability", "Observed share", diagonal=True)
    weights = np.tile(ClassTarget(len(names)).weights(codes), len(probabilities))
    for colour, inside, scores in _each_class(probabilities, codes, names):
        bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
        mass, predicted, observed = (np.bincount(bins, weights * values) for values in (1, scores, inside))
        line = predicted[mass > 0] / mass[mass > 0], observed[mass > 0] / mass[mass > 0]
        axes.plot(*line, color=colour, linewidth=1)
        axes.scatter(*line, 8 + 150 * mass[mass > 0] / mass.sum(), color=colour, clip_on=False)
    legend_above(figure, colours_of(names))
    return figure


def confusion(probabilities: np.ndarray, codes: np.ndarray, names: Sequence[str]) -> Figure:
    repeats, names, calls = len(probabilities), list(map(short, names)), probabilities.argmax(axis=-1).ravel()
    counts = confusion_matrix(np.tile(codes, repeats), calls, labels=range(len(names))) / repeats
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    growth = max(1, len(names) / 6)
    figure = Figure((growth * SQUARE[0], growth * SQUARE[1]))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (true, predicted), count in np.ndenumerate(counts):
        colour = "white" if shares[true, predicted] > 0.6 else "black"
        axes.text(predicted + 0.5, true + 0.5, f"{round(count, 1):g}", color=colour, ha="center", va="center")
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=0 if len("".join(names)) < 28 else 90)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(names), 0))
    return figure


def _each_class(
    probabilities: np.ndarray, codes: np.ndarray, names: Sequence[str]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Of those that have both members and others."""
    for code, colour in enumerate(colours_of(names).values()):
        if 0 < np.sum(codes == code) < len(codes):
            yield colour, np.tile(codes == code, len(probabilities)), probabilities[..., code].ravel()
