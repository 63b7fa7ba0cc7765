"""Web serving, shared by the console and the arena."""
