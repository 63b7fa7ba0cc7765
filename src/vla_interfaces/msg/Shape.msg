string kind                 # box, cylinder, capsule or sphere; the axis is z
geometry_msgs/Pose pose     # in the object's frame
float64[3] half_size        # m, of the box that bounds the shape
