"""Starting, supervising and restarting a graph's processes."""
