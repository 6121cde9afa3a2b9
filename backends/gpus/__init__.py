"""Seeing GPUs and who is on them."""
