"""Tables of many runs, for a paper."""
