"""The node that writes a bag for each episode."""
