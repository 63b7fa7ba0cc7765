"""Teleoperation, for recording demonstrations."""
