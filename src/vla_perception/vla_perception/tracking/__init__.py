"""Object tracking between observations, the hand's load included."""
