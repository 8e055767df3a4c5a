"""Splits, baselines, intervals and paired comparisons: once, for studies, papers and benchmarks."""
