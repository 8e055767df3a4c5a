"""Scoring a saved model on an independent cohort, and the report of it."""
