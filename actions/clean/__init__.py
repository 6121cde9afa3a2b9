"""`jobterm clean`: what can be deleted, and deleting it."""
