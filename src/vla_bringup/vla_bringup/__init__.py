"""Graph descriptions, launch files, configuration and the command line."""
