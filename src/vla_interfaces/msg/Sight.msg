# One camera's view with its depth. The robot's spec gives the intrinsics, which scale with the image's size.
geometry_msgs/Pose pose  # of the optical frame, in the world
sensor_msgs/Image image  # rgb8; for masks mono8, with indices into `names`
sensor_msgs/Image depth  # 32FC1, in metres; 0 where there is no reading
string[] names           # for masks. The first is empty: the robot and the background
string[] labels
string[] colours         # for masks: each name's colours, separated by spaces
