# What a policy was sent, and what it answered.
builtin_interfaces/Time stamp
uint32 step
string prompt
float64[] state
sensor_msgs/CompressedImage[] images  # as sent, on a skill's first call only; frame_id is the policy's key
uint32 action_size
float64[] actions                     # the whole reply, row by row
uint32 executed                       # steps of it after which the policy was to be asked again
float64 latency                       # s
uint32 seed                           # of the skill's noise
uint32 skipped                        # steps of it that were dropped, because their time had passed
uint32 held                           # steps that the robot held for want of it
