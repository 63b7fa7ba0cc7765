"""Reading and validating the files that users write."""
