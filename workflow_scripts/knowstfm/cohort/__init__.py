"""Reading a user's own expression matrix and sample sheet."""
