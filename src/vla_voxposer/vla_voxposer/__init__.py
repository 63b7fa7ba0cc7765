"""A skill with no training: instruction, value maps, path, closed-loop waypoints."""
