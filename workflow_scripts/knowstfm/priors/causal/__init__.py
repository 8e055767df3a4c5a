"""The graph-sampling priors: a random causal graph, a structural causal model on it, and tables from that."""
