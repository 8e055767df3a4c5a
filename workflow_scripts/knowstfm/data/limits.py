"""The sizes of table that the estimator and the commands accept."""

MIN_SAMPLES, MAX_SAMPLES, MAX_FEATURES = 6, 10_000, 60_000
