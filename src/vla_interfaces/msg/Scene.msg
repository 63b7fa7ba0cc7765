# What the `state` track adds to cameras and joints.
std_msgs/Header header
SceneObject[] objects
