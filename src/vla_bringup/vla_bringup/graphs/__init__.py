"""Graph descriptions: from settings to the nodes that `vla` and the launch files start."""
