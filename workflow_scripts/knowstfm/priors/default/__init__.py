"""The default backbone's prior: simulated expression panels and record tables, each with an imperfect graph or none."""

from knowstfm.priors.default.episodes import sample

__all__ = ["sample"]
