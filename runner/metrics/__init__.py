"""Keeping each job's metric history up to date, and acting on it."""
