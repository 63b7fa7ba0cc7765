# Octo, behind a server that keeps its history and returns its raw actions. Name the server with --checkpoint.
robots: google_robot
cameras:
  main: {key: images.primary, size: [256, 256], filter: lanczos}
prompt: {key: task_description}
frame: base
actions:
  mode: tool_delta
  replan: 1
  rate: 3
  rotation: euler
  gripper: {open: 1, closed: 0}
