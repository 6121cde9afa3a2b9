"""The user's project: finding it, freezing a copy for a launch, and fetching results back."""
