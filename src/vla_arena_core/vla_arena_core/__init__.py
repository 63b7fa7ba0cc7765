"""VSArena's rules, physics and protocol, which the bridge and the harness share."""
