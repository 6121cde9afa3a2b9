"""`jobterm export`: stored jobs as a queue file again."""
