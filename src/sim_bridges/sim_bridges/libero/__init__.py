"""The LIBERO bridge. A new variant of the benchmark begins in `suite.py`."""
