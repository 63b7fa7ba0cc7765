"""The run folder: writing, reading and exporting bags."""
