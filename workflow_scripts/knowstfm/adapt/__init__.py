"""Fine-tuning a backbone on one table."""
