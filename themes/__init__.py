"""Theme files and the stylesheet."""
