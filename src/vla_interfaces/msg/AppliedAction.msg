# One action as the robot received it.
std_msgs/Header header
uint32 step
float64[] values
bool intervention  # a person had taken over from the policy
