"""Opening the files that users give, and storing our own."""
