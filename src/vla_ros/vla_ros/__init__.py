"""Message conversion, QoS, the robot node, and starting and supervising a graph."""
