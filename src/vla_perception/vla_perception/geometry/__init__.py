"""Shape fitting."""
