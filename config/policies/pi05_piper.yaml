# pi0.5, fine-tuned by LeRobot on data from the lerobot_robot_piper plug-in, as VLAPilot runs it.
# Name it with --checkpoint. That plug-in's gripper unit is not documented: this takes it for a share of the stroke.
robots: [desk, piper, piper_emulated]
cameras:
  main: {key: observation.images.main}
  wrist: {key: observation.images.wrist}
state: {key: observation.state, parts: [joints, gripper]}
angles: degrees
actions: {mode: joint_position, rate: 30, replan: 15, gripper: {open: 1, closed: 0}}
