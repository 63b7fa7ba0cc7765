# What --policy vla-eval://HOST:PORT sends on SimplerEnv's WidowX. A server that asks for the state is refused.
robots: widowx
cameras:
  main: {key: images.primary}
prompt: {key: task_description}
frame: base
actions: {mode: tool_delta, rate: 5, gripper: {open: 1, closed: 0, binary: true}, replan: 1}
