"""`vla arena serve`."""
