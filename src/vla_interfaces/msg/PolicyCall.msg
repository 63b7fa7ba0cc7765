# What a policy was sent, and what it answered.
builtin_interfaces/Time stamp
uint32 step
string prompt
float64[] state
sensor_msgs/CompressedImage[] images  # as sent, on a skill's first call only; frame_id is the policy's key
uint32 action_size
float64[] actions                     # the whole reply, row by row
uint32 executed                       # rows passed on to the robot
float64 latency                       # s
