"""Schedulers and SSH hosts: what they have, keeping up with them, and handing jobs over."""
