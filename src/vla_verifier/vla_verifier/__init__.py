"""Judges whether a step of a mission is done."""
