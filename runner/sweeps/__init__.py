"""What the runner does for a sweep as a whole: its failures, and its search."""
