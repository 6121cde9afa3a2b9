"""`jobterm debug`: a job again, in the foreground."""
