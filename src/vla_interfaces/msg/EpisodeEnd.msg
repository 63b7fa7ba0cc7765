# Closes a bag. No skill, planner or verifier reads it.
builtin_interfaces/Time stamp
string id
uint32 steps
bool scored            # the simulator judged the episode
bool success           # the simulator's judgement, if scored
Status status          # how the skill or mission ended
TopicCount[] counts    # messages published in this episode
uint32 first_success   # the step after which the task was first done, where the suite notes that; 0 for none
string[] score_names   # of the benchmark's further scores
float64[] scores
string[] start_problems     # how the first state differed from the task's description; empty if it was sound
GoalCondition[] conditions  # empty where the simulator does not give them
ObjectTrace[] traces
