# Something that the simulator did to test recovery. For the bag: no skill, planner or verifier reads it.
builtin_interfaces/Time stamp
uint32 step
string kind       # slip, stall, moved or put_back
string message
