string name     # unique in the scene
string label    # what a person calls it, such as "paper ball"
bool movable
geometry_msgs/Pose pose
Shape[] shapes
