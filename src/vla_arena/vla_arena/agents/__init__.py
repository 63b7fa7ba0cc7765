"""The agent interface, and the built-in agents."""
