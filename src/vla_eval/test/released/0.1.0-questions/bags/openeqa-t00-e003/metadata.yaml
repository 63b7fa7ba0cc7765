rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 0
  files:
  - duration:
      nanoseconds: 0
    message_count: 4
    path: openeqa-t00-e003.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 4
  relative_file_paths:
  - openeqa-t00-e003.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 0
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
      name: /question
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Question
      type_description_hash: RIHS01_a0260cd0c123126538fdaf7e5b6c023dd653509db8bc736e3445f9d62391a406
  - message_count: 1
    topic_metadata:
      name: /answer
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Answer
      type_description_hash: RIHS01_aea39231fa9f42330728b8b76b16dde3643eebe1fd1b11b51f7b922d5f2a0a3e
  - message_count: 1
    topic_metadata:
      name: /episode_end
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/EpisodeEnd
      type_description_hash: RIHS01_0cccff09f90f9c16abad700e6b443eee9fa63166861a9d924c0d2290464362ac
  version: 9
