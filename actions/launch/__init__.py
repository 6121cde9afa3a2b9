"""Launching: from a command, a queue file or a script to a batch in the store."""
