"""What earlier studies found about the same question."""
