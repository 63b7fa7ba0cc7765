"""VoxPoser, a skill that needs no training: instruction, program, value maps, path, closed-loop waypoints."""
