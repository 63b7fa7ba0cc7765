"""One module for each command. Its handler takes the parsed arguments, and returns the exit status."""
