"""Mapping for exploration: TSDF fusion, the occupancy grid, and next-best-view planning."""
