"""What the console shows, and the threads that keep it current. Nothing here draws."""
