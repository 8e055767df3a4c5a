"""The nano backbones' inner loops on a CPU. `functions.py` and `linear.py` are the way in; Numba compiles the rest."""
