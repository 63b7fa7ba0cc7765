# RT-1-X, behind a server that returns the network's own outputs, which reach 1.75 and 1.4.
# Name the server with --checkpoint.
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
  clip: [1.75, 1.4]
  scale: [0.02857142857142857, 0.17857142857142858]  # to 0.05 m and 0.25 rad
  gripper: {open: -1, closed: 1, binary: true}
  concludes: true
