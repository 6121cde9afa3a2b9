"""The one backend for clusters. Each scheduler adds only a `Dialect`."""
