"""Demonstrations by a person."""
