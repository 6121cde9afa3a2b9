"""The log view: a bounded window on a log of any size, local or remote."""
