"""Planners and the mission action server."""
