# What happened to a loose object or a jointed part, at the start and after each step. For the bag only.
string name
float32[] positions  # x, y and z of its centre of mass
uint8[] fingers      # how many of the two fingers touch it
