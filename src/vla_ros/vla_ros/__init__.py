"""ROS bindings: message conversion, QoS, the robot node, and starting a graph."""
