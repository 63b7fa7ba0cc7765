string OBSERVED=observed
string LOADING_MODEL=loading_model
string GOAL_READ=goal_read  # by a model. The message says what it was read as, and is empty if that is no motion
string AWAITING_CLARIFICATION=awaiting_clarification  # "Did you mean ...?", which `approve` answers
string MODEL_CALLED=model_called
string LABELLED=labelled    # the planner has named an object that perception could not
string PLANNED=planned
string AWAITING_APPROVAL=awaiting_approval
string APPROVED=approved
string STEP_STARTED=step_started
string AWAITING_CONFIRMATION=awaiting_confirmation
string VERDICT=verdict
string RETRYING=retrying
string STEP_ENDED=step_ended
string REPLANNING=replanning
string FINISHED=finished

builtin_interfaces/Time stamp
string kind
string message
string plan_id     # of the plan in force; each new plan has its own, and so has a clarification
uint32 step        # from 1, counted through all plans; 0 for the mission as a whole. With PLANNED: the steps before
PlanStep[] plan    # with PLANNED and AWAITING_APPROVAL; with a step's start and end, that step
string[] unmet     # with PLANNED: parts of the goal that cannot be done
string author      # with PLANNED: who wrote the plan. With GOAL_READ: who read the goal
Verdict verdict    # with VERDICT and STEP_ENDED
string moment      # with VERDICT: as in Verify
float64 duration   # s: of the step on the robot's clock, with STEP_ENDED; of the verdict on the wall's, with VERDICT
string[] frames    # the frame_id of each picture that went to `mission_frames` for this event
ModelCall[] calls  # with MODEL_CALLED
string outcome     # with FINISHED: as in RunMission
