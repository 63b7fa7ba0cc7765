"""The VSArena bridge: a match on a harness, as a Robot."""
