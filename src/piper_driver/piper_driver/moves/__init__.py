"""Motion planning: collision-free moves to a pose or a named posture. Planners only plan; the guard executes."""
