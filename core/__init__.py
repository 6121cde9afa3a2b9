"""The model and its rules. No processes, no network."""
