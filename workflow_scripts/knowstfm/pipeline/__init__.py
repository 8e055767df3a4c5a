"""What the Snakefile and its scripts need from the library. Nothing here imports torch or reads data."""
