"""Topics for RViz and the console."""
