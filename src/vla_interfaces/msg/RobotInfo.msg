# What a robot declares, for other programs. Its kinematics are in `robot_description`, and its lenses in `camera_info`.
string name
string[] joint_names          # the arm's, and then the fingers'
float64[] lower_limits        # rad, of the arm's joints
float64[] upper_limits
float64[] max_velocities      # rad/s
float64 max_tool_speed        # m/s
float64 max_gripper_width     # m
geometry_msgs/Point workspace_low   # the corners of the tool's box, in `world`
geometry_msgs/Point workspace_high
string[] cameras              # the main one first

string action_mode            # joint_position, tool_delta or tool_pose
string action_frame           # of tool poses and deltas: world or base
float64 action_rate           # Hz
float64[] action_low          # the arm's values, and then the gripper's
float64[] action_high
float64[] action_scale        # times the arm's values gives SI units
float64 gripper_open          # the gripper's values in an action
float64 gripper_closed
