string PLANNED=planned
string STEP_STARTED=step_started
string VERDICT=verdict
string FINISHED=finished

builtin_interfaces/Time stamp
string kind
string message
PlanStep[] plan   # with PLANNED
string author     # with PLANNED: who wrote the plan
uint32 step       # from 1; 0 for the mission as a whole
Verdict verdict   # with VERDICT
