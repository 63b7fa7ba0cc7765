# One free motion of VoxPoser's, with two slices through its value maps: a level one, and an upright one.
builtin_interfaces/Time stamp
string purpose
float32[] path        # x, y and z of each waypoint
float32[] velocity    # m/s at each waypoint
float32[] grasps      # 4x4 poses of the tool that were weighed, the chosen one first
float32[] corners     # of each slice: x, y and z of its first cell, then of the step along a row and down a column
uint16 side           # cells along each side of a slice
float32[] affordance  # m to the goal, for each cell
float32[] avoidance   # 0 where the tool is safe, 1 or more where something touches
