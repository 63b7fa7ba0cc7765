# RT-1-X, behind a server that returns `raw_action` of SimplerEnv's wrapper, which is already in metres and radians.
# Name the server with --checkpoint. For the network's own outputs, use rt1x_unscaled_widowx.
robots: widowx
cameras:
  main: {key: images.primary, size: [320, 256], fit: pad}
prompt: {key: task_description}
frame: base
actions:
  mode: tool_delta
  replan: 1
  rate: 5
  rotation: euler
  gripper: {open: -1, closed: 1, binary: true}
  concludes: true
