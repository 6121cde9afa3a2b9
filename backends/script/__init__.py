"""The one shell script that runs a job on every backend, and the status file that it writes."""
