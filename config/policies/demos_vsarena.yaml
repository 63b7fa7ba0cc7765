# For a model that was trained on the studio's demonstrations. Name it with --checkpoint.
robots: vsarena
cameras:
  main: {key: observation.images.scene, orientation: upside_down}  # as the contest draws it
state: {key: observation.state, parts: joints}
prompt: {key: task}
actions: {mode: joint_position, rate: 5, gripper: {open: 0, closed: 1}}
