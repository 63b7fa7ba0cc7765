"""Compiled loops. They are imported on first use: numba takes long to load, and most nodes never need it."""
