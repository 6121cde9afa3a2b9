"""Goes on the PYTHONPATH of a job that is debugged."""
