"""What a user can do, written once for the command line and the console."""
