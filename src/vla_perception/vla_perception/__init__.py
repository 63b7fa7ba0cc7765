"""Objects from colour and depth cameras, as the scene that skills, planners and verifiers read."""
