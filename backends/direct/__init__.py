"""Jobs that run as detached processes on this machine."""
