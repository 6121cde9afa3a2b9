"""Python function calls as jobs."""
