# One part of the benchmark's goal, at the end of an episode. For the bag: no skill, planner or verifier reads it.
string text
string[] objects  # the scene's objects or parts, any one of which has to be moved to meet it
bool met
