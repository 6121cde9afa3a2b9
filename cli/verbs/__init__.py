"""One module for each verb, with its EXAMPLE, `configure(parser)` and `run(call)`."""
