"""The runner: one background process for each machine, there only while it has work."""
