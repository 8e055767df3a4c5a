"""Synthetic tasks to pretrain on."""
