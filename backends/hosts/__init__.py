"""Direct jobs on plain SSH hosts, where nothing is installed. This machine's runner serves them."""
