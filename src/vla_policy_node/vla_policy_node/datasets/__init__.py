"""Export of runs as LeRobot data sets."""
