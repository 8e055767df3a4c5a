"""The grid of runs that a configuration describes, and running its cells."""
