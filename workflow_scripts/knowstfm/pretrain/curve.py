"""The picture of a loss curve. It stands apart so that a change to it reruns no pretraining."""

from os import PathLike

import pandas as pd

from knowstfm.io.storage import atomic_path


def plot_losses(history: pd.Series, title: str, path: str | PathLike[str]) -> None:
    from matplotlib.figure import Figure

    window = max(len(history) // 20, 1)
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(history, color="0.85", linewidth=0.5, label="each step")
    axes.plot(history.rolling(window, min_periods=1, center=True).mean(), label=f"mean of {window}")
    axes.set(xlabel="step", ylabel="loss on the prior's queries", title=title)
    axes.legend(frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=150)
