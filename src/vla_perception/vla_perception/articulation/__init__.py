"""Articulation: drawers, doors and knobs from depth images, and the positions of their joints."""
