"""The files that the demo copies into its project. They need only the standard library."""
