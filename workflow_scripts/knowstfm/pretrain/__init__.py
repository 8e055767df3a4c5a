"""Pretraining a backbone on a prior."""
