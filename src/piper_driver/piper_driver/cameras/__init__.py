"""The cameras of a real cell."""
