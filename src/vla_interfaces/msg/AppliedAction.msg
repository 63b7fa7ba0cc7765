# One action as the robot received it.
std_msgs/Header header
uint32 step
float64[] values
