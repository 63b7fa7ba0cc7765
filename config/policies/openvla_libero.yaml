# OpenVLA has a checkpoint for each suite: name the others with --checkpoint.
checkpoint: openvla/openvla-7b-finetuned-libero-spatial
backend: openvla
options: {trust_remote_code: true}
robots: libero
cameras:
  main: {key: image, orientation: mirrored, jpeg: true, size: [224, 224], filter: lanczos, crop: 0.9}
prompt: {template: "In: What action should the robot take to {instruction}?\nOut:", lower_case: true}
actions: {mode: robot, rate: 20, gripper: {open: 1, closed: 0, binary: true}}
