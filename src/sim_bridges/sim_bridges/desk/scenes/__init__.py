"""Desks other than the built-in one: scene files, and the generator of varied desks."""
