"""Metrics over a job's life: their curves, its goal, and the files that they are read from."""
