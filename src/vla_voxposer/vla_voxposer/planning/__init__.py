"""Motion planning: value maps, path search and collision checking."""
