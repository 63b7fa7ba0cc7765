"""What runs in the simulator's own interpreter, which may be Python 3.10 with NumPy 1."""
