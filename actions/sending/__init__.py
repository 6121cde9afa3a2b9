"""The parts of `actions.send`: what a move changes, and taking jobs back from a scheduler."""
