"""`jobterm send`: what a move to another machine changes, and making it."""
