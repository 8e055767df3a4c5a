"""Compiled CPU kernels for attention, GELU and layer normalisation. Each has a PyTorch twin in `layers.py`."""
