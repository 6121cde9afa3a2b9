"""Reading logs: progress, metrics, warnings and why a job failed."""
