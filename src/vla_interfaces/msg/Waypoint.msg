geometry_msgs/Pose pose  # of the tool, in the world frame
float64 gripper_width    # m; reached, or stalled on an object, before the tool sets off for this pose
float64 speed            # m/s
bool stop                # settle here instead of passing through
float64 dwell            # s to stay after settling
bool grip_on_the_way     # set off without waiting for the fingers
