rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 0
  files:
  - duration:
      nanoseconds: 0
    message_count: 7
    path: desk_skills-t01-e000.mcap
    starting_time:
      nanoseconds_since_epoch: 100000000
  message_count: 7
  relative_file_paths:
  - desk_skills-t01-e000.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 100000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 1
    topic_metadata:
      name: /episode_start
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/EpisodeStart
      type_description_hash: RIHS01_9edd2b6eb7de31a280df50eadcc699548d1b5d4beb8bf962615acb49ffe18c39
  - message_count: 1
    topic_metadata:
      name: /tf
      offered_qos_profiles: []
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 1
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 1
    topic_metadata:
      name: /observation
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Observation
      type_description_hash: RIHS01_9eb2e39eebaec13dfcd69ed355252ca28336720a81ca16743f98e2f18159cb17
  - message_count: 2
    topic_metadata:
      name: /scene
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Scene
      type_description_hash: RIHS01_3aeaf545da2f8851f156b3f38db69f022be42d237317b90f8a71b6f872a9d754
  - message_count: 1
    topic_metadata:
      name: /episode_end
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/EpisodeEnd
      type_description_hash: RIHS01_0cccff09f90f9c16abad700e6b443eee9fa63166861a9d924c0d2290464362ac
  version: 9
