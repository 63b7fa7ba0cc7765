"""Queries on objects' shapes: signed distances, support surfaces and grasp state."""
