"""Grasp sampling and ranking."""
