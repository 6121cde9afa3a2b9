"""Moving results between machines: home from where jobs ran, and on to those that need them."""
