"""One console for jobs on local GPUs, SSH hosts, Slurm and HTCondor."""

__version__ = "1.1.0"
