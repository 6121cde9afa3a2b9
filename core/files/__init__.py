"""What users write: queue files, job flags and the config."""
