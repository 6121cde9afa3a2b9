"""Ways into a running job: shell that runs on its node."""
