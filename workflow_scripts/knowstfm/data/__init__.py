"""Genes, probes, sheets and simulated panels, and the downloads behind them."""
