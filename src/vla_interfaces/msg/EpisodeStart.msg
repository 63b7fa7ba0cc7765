# For the recorder and the evaluator. No skill, planner or verifier reads it.
builtin_interfaces/Time stamp
string id              # names the bag
string suite
uint32 task
uint32 episode
uint32 seed
string instruction
bool lockstep
string robot_spec      # JSON
string category        # of the task, in suites that are scored by category
