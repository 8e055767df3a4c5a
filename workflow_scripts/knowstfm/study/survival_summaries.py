"""What a survival report is made of. `values` are (samples, 2): the time, and 1 for an event."""

import numpy as np
import pandas as pd

_EVENTS_FOR_THREE_GROUPS = 45


def default_horizon(values: np.ndarray) -> float:
    """A round time in the middle of the follow-up: events have happened by then, and samples are still at risk.

    >>> default_horizon(np.array([[5, 1], [12, 1], [37.4, 0], [60, 1], [80, 0]]))
    37.0
    """
    times, events = values.T
    middle = float(max(np.median(times), np.median(times[events == 1])))
    rounded = float(f"{middle:.2g}")
    return rounded if times[events == 1].min() <= rounded < times.max() else middle


def risk_groups(risks: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    """Masks of the halves by risk, or of the thirds if there are events enough. Equal risks share a group.

    >>> risk_groups(np.array([3, 1, 4, 2]), np.ones((4, 2)))["High risk"].tolist()
    [True, False, True, False]
    """
    titles = ["Low risk", *["Middle risk"] * int(values[:, 1].sum() >= _EVENTS_FOR_THREE_GROUPS), "High risk"]
    codes = ((pd.Series(risks).rank().to_numpy() - 0.5) * len(titles) // len(risks)).astype(int)
    return {title: codes == code for code, title in enumerate(titles) if (codes == code).any()}


def survival_curve(values: np.ndarray) -> pd.DataFrame:
    """Kaplan and Meier's estimate and its 95% band (`survival`, `low`, `high`), from each time of the index on."""
    from lifelines import KaplanMeierFitter  # here, because it is slow to import and only reports need it

    fitted = KaplanMeierFitter().fit(*values.T)
    curve = pd.concat([fitted.survival_function_, fitted.confidence_interval_], axis=1)
    return curve.set_axis(["survival", "low", "high"], axis=1)


def survival_at(values: np.ndarray, horizon: float) -> pd.Series | None:
    """The curve's row at the horizon, or None if the samples were not followed for so long."""
    row = survival_curve(values).loc[:horizon].iloc[-1]
    return row if values[:, 0].max() >= horizon or row["survival"] == 0 else None
