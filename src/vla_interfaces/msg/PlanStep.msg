string instruction
string completion_mode      # single or until_clear
string rationale
GroundedGoal[<=1] grounded  # the instruction as data. Without it, the skill and the verifier read the sentence
string program              # if set, VoxPoser runs this source, and writes no program of its own
