checkpoint: HuggingFaceVLA/smolvla_libero
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.image2, orientation: mirrored}
state: {key: observation.state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}}
