"""What is predicted. Each kind of target owns its encoding, strata, loss, metric and baselines."""
