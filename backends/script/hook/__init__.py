"""Goes on the PYTHONPATH of a frozen job."""
