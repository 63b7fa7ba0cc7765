# What --policy openvla-oft://HOST:PORT sends to OpenVLA-OFT's vla-scripts/deploy.py, which resizes and crops itself.
robots: libero
cameras:
  main: {key: full_image, orientation: mirrored}
  wrist: {key: wrist_image, orientation: mirrored}
state: {key: state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
prompt: {key: instruction}
actions: {mode: robot, rate: 20, gripper: {open: 1, closed: 0, binary: true}, replan: 8}
