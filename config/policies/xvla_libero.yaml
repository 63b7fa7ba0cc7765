# X-VLA, in LeRobot's format. It emits absolute poses for two arms, of which LIBERO's is the first.
checkpoint: lerobot/xvla-libero
options: {domain_id: 3}
robots: libero
cameras:
  main: {key: observation.images.image, orientation: mirrored}
  wrist: {key: observation.images.image2, orientation: upside_down}
state: {key: observation.state, parts: [tool_position, tool_rotation_6d_columns], axes: controller}
actions:
  mode: tool_pose
  rotation: rotation_6d_columns
  axes: controller
  rate: 20
  gripper: {open: 0, closed: 1, binary: true}
  padding: 10
