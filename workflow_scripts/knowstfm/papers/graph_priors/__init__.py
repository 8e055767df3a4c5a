"""The study of graph-sampling priors: nested splits of TabArena, a search per family, and the comparison."""
