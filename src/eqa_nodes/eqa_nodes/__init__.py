"""Embodied question answering: answers questions about a place, from recorded frames or by exploring it."""
