# The conventions of DROID's Diffusion Policy, for one that was trained on your cell and runs behind a server.
# Name it with --checkpoint openpi://HOST:PORT. Its tool poses become joint angles by inverse kinematics.
robots: [desk, piper, piper_emulated]
cameras:
  main: {key: camera/image/varied_camera_1_left_image, size: [128, 128]}
  wrist: {key: camera/image/varied_camera_2_left_image, size: [128, 128]}
state:
  - {key: robot_state/cartesian_position, parts: [tool_position, tool_euler]}
  - {key: robot_state/gripper_position, parts: gripper}
prompt: {key: raw_language}
history: 2
frame: base
actions: {mode: tool_pose, rotation: rotation_6d, rate: 15, replan: 8, gripper: {open: 0, closed: 1}}
