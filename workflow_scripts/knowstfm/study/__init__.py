"""A study of a user's own cohort: cross-validation, controls, a verdict and its report."""
