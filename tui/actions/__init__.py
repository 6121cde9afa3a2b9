"""What each action of the action table does."""
