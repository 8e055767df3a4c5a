"""Knowledge graphs, and the graphs over a table's columns that they give."""
