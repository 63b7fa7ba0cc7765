"""Episodic memory: recordings, their searchable index, and what a mission's bag tells."""
