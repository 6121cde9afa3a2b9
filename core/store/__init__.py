"""The state folder: one TOML file for each job, and caches that decide nothing."""
