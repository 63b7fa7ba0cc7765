"""Verifiers, which judge whether a step of a mission, or its whole goal, is done."""
