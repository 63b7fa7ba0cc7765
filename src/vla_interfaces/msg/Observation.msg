# The robot's own state. A chunk that answers it repeats `episode` and `step`.
std_msgs/Header header
uint32 episode                # counts episodes since the robot started; not the benchmark's index
uint32 step                   # actions applied in this episode
float64[] joint_positions     # in the order of the spec's joint_names
float64[] joint_velocities
geometry_msgs/Pose tool_pose
float64 gripper_width         # m between the fingers
uint32 queued_actions
string instruction            # if the benchmark has changed it since the episode began
float64[] joint_efforts       # N m, on a robot that measures them
