"""jobterm for Python programs: a third front over `actions/`."""
