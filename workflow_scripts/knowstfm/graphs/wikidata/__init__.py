"""Linking the columns of a general table to Wikidata, in the four stages of the paper's section 3.2."""
