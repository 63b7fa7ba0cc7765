"""Shape fitting: boxes, cylinders, rods and containers from the points of one object."""
