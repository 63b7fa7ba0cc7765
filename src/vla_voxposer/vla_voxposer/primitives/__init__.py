"""Manipulation primitives: pick, place, push, articulate and hand over."""
