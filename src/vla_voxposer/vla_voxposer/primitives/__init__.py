"""Manipulation primitives: pick, place, push, articulate, hand over, move and wave."""
