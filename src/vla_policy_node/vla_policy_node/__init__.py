"""Runs a learned policy as a skill."""
