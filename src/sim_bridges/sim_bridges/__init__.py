"""Simulators behind the Robot contract."""
