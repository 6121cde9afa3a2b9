"""Goes on the PYTHONPATH of every job."""
