"""VSArena: a harness as a Robot."""
