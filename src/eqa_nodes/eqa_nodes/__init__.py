"""Answers questions about a place, from memory or by exploring it."""
