"""Contracts, geometry, kinematics and the guard. Nothing here imports ROS."""
