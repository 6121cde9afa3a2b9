"""`jobterm pull`: fetching results, and the record of what was fetched."""
