# The convention of LeRobot's public LIBERO data sets, which `vla export` follows. Name a model with --checkpoint.
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.image2, orientation: mirrored}
state: {key: observation.state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
prompt: {key: task}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}}
