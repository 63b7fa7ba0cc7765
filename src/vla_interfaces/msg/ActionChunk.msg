# Consecutive actions in the robot's declared action space.
uint32 lease
uint32 episode
uint32 step        # of the observation that the first action answers
uint32 action_size
float64[] actions  # row by row
