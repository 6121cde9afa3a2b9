"""The console: a thin front over `jobterm.actions`."""
