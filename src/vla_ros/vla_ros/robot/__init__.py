"""The node that hosts any Robot."""
