"""The read side: jobs, logs and results as both fronts show them."""
