"""Going into jobs: a shell, and a forwarded port."""
