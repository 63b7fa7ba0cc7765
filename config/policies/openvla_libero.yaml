checkpoints:
  libero_spatial: openvla/openvla-7b-finetuned-libero-spatial
  libero_object: openvla/openvla-7b-finetuned-libero-object
  libero_goal: openvla/openvla-7b-finetuned-libero-goal
  libero_10: openvla/openvla-7b-finetuned-libero-10
backend: openvla
options: {trust_remote_code: true}
robots: libero
cameras:
  main: {key: image, orientation: mirrored, jpeg: true, size: [224, 224], filter: lanczos, crop: 0.9}
prompt: {template: "In: What action should the robot take to {instruction}?\nOut:", lower_case: true}
actions: {mode: robot, rate: 20, gripper: {open: 1, closed: 0, binary: true}}
