# A place, as a relation to objects of the scene, which are given by their names.
string relation  # in, on, under, beside, between, front, back, left, right, or at
string target    # with `at`: what lies under the point
string section   # of the target: top, shelf, bottom, middle, front, back, left or right; empty for all of it
string other     # with `between`
geometry_msgs/Point[<=1] point  # with `at`: where the object is to stand, in the world
float64 radius                  # m from the point, within which any place will do
