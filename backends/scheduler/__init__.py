"""What the Slurm and HTCondor backends share."""
