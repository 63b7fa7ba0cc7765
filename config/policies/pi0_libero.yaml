# pi0, fine-tuned by LeRobot on its LIBERO data set. Name it with --checkpoint.
# lerobot/pi0_libero_finetuned is no default: it has no published score, and vla-eval measured 0 of 10 with it.
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.image2, orientation: mirrored}
state: {key: observation.state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}, replan: 10}
