"""Checks of the set-up. They change nothing, and each finding comes with its fix."""
