"""The default backbone's prior: simulated expression studies and record tables, with imperfect graphs and evidence."""

from knowstfm.priors.default.episodes import sample

__all__ = ["sample"]
