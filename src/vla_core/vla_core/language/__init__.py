"""Language: the instruction grammar, goals, and their grounding in a scene."""
