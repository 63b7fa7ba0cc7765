# GR00T N1.7, in LeRobot's format. Its postprocessor gives the gripper in LIBERO's own values.
checkpoints:
  libero_spatial: nvidia/gr00t17-lerobot-libero_spatial-640
  libero_object: nvidia/gr00t17-lerobot-libero_object-640
  libero_goal: nvidia/gr00t17-lerobot-libero_goal-640
  libero_10: nvidia/gr00t17-lerobot-libero_10-640
options: {base_model: nvidia/GR00T-N1.7-3B}
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.wrist_image, orientation: mirrored}
state: {key: observation.state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}, replan: 8}
published:
  source: LeRobot's GR00T guide
  success_rates: {libero_spatial: 0.95, libero_object: 1.0, libero_goal: 0.98, libero_10: 0.93}
