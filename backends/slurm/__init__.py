"""Slurm: commands for a transport to run, and the reading of their answers."""
