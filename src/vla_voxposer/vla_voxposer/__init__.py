"""VoxPoser: from an instruction to value maps, a path and waypoints."""
