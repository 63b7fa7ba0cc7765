# What --policy vla-eval://HOST:PORT sends on LIBERO: the wrist camera and the state only if the server asks.
robots: libero
cameras:
  main: {key: images.agentview, orientation: mirrored}
  wrist: {key: images.wrist, orientation: mirrored}
state:
  - {key: states, parts: [tool_position, tool_rotation_vector_unwrapped, fingers]}
  - {key: controller_states, parts: [tool_position, tool_rotation_vector, fingers], axes: controller}
actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1, binary: true}, replan: 1}
prompt: {key: task_description}
