"""What the papers' jobs cost on a cluster, how they share submissions, and the check before a run."""
