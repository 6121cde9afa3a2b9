"""The console: a thin front over actions."""
