"""What the runner does for pools, beside starting their jobs."""
