# RT-1-X, behind a server that keeps its history and returns its raw actions. Name the server with --checkpoint.
robots: google_robot
cameras:
  main: {key: images.primary, size: [320, 256], fit: pad}
prompt: {key: task_description}
frame: base
actions:
  mode: tool_delta
  replan: 1
  rate: 3
  gripper: {open: -1, closed: 1, relative: true, deadband: 0.01}
  concludes: true
