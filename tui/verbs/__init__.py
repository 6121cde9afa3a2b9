"""What each action of the action table does. Each module loads on its first key."""
