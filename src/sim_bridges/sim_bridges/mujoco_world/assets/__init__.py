"""Images and visual meshes kept outside the model: compiled once on a machine, and shared by scenes and processes.

They are nine tenths of a LIBERO scene's compile time and memory, and have no part in its physics.
"""
