# What --policy openpi://HOST:PORT sends on LIBERO. It fits openpi's pi0_libero, pi0_fast_libero and pi05_libero.
robots: libero
cameras:
  main: {key: observation/image, orientation: mirrored, size: [224, 224], fit: pad}
  wrist: {key: observation/wrist_image, orientation: mirrored, size: [224, 224], fit: pad}
state: {key: observation/state, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}, replan: 5}
