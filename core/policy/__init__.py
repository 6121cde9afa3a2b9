"""What may start, and why the rest waits. Pure, so the runner and every preview agree."""
