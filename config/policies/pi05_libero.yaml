checkpoint: lerobot/pi05_libero_finetuned
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.image2, orientation: mirrored}
state: {key: observation.state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}, replan: 10}
published:
  source: LeRobot's LIBERO guide, with 10 episodes a task and 280 steps on libero_spatial
  success_rates: {libero_spatial: 0.97, libero_object: 0.99, libero_goal: 0.98, libero_10: 0.96}
