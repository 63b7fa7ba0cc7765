"""Verifiers, which judge whether a step is done."""
