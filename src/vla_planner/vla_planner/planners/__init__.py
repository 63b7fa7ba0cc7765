"""Task planners: from a goal in words to steps."""
