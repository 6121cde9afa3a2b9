"""The sites that jobs are queued at: detecting them, handing jobs over, and polling."""
