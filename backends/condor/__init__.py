"""HTCondor: every job is in the queue from its launch, and a gate job keeps the order."""
