# Consecutive actions in the robot's declared action space.
uint32 lease
uint32 episode
uint32 step        # of the observation that the first action answers
uint32 action_size
float64[] actions  # row by row
bool splice        # drop as many rows as the robot has got through since `step`, and slow the rest to its limits
uint32 blend       # with splice: rows over which the arm fades from the last chunk into this one
uint32 delay       # with splice, in lock-step: steps that pass before the chunk takes effect
bool concludes     # with these actions the policy holds its instruction to be carried out
