"""What the Snakefile and its scripts need from the library. Importing it loads neither torch nor any data."""
