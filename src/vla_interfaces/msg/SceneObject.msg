string name     # unique in the scene
string label    # what a person calls it, such as "paper ball"
bool movable
geometry_msgs/Pose pose
Shape[] shapes
string parent   # for a drawer, door or knob: the object that it belongs to
Articulation[<=1] joint
string[] colours  # everyday colour names, the largest share first
string evidence   # for its pose: seen, occluded, predicted or missing. A simulator's objects are always seen
float64 confidence 1.0  # in the label, from 0 to 1
string[] other_labels   # from cameras: the runners-up, the likeliest first
