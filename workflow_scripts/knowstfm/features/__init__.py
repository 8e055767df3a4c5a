"""From a raw table to the columns that a backbone sees."""
