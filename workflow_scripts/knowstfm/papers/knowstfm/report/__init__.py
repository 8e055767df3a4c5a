"""Tables and figures, made from score files."""
