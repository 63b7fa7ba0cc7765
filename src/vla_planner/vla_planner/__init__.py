"""Turns a goal into steps, and sees them through."""
