"""The backbones and their checkpoints."""
