"""Open-vocabulary naming of objects."""
