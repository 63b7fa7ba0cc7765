# How a part moves, in the world frame. The limit that is nearer to 0 is closed, or off.
string kind  # slide or hinge
float64[3] axis
float64[3] anchor
float64 position  # m or rad
float64 lower
float64 upper
float64 uncertainty  # m or rad, of the position; 0 if it is exact
