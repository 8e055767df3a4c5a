"""The reproduction of the two papers. Nothing else in the library imports it."""
