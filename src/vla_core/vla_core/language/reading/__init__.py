"""The reader: turns a goal in anybody's words into a plain command, with a model where the parser cannot."""
