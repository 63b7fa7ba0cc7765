rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 400000000
  files:
  - duration:
      nanoseconds: 400000000
    message_count: 58
    path: desk_cleanup-t00-e000.mcap
    starting_time:
      nanoseconds_since_epoch: 0
  message_count: 58
  relative_file_paths:
  - desk_cleanup-t00-e000.mcap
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
      type_description_hash: 
        RIHS01_9edd2b6eb7de31a280df50eadcc699548d1b5d4beb8bf962615acb49ffe18c39
  - message_count: 1
    topic_metadata:
      name: /tf
      offered_qos_profiles: []
      serialization_format: cdr
      type: tf2_msgs/msg/TFMessage
      type_description_hash: 
        RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087
  - message_count: 13
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 13
    topic_metadata:
      name: /observation
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Observation
      type_description_hash: 
        RIHS01_643f1bc669dc889ad7843609624a10c68444a864f85beb3be9c008e07e529242
  - message_count: 7
    topic_metadata:
      name: /scene
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Scene
      type_description_hash: 
        RIHS01_3aeaf545da2f8851f156b3f38db69f022be42d237317b90f8a71b6f872a9d754
  - message_count: 1
    topic_metadata:
      name: /camera/main/camera_info
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CameraInfo
      type_description_hash: 
        RIHS01_b3dfd68ff46c9d56c80fd3bd4ed22c7a4ddce8c8348f2f59c299e73118e7e275
  - message_count: 1
    topic_metadata:
      name: /camera/main/image_raw
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 4
    topic_metadata:
      name: /mission_events
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/MissionEvent
      type_description_hash: 
        RIHS01_2d9543f254a8471c7870d019a530741d32cad09ab072d252f690be904eba4cd9
  - message_count: 1
    topic_metadata:
      name: /mission_frames
      offered_qos_profiles: []
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 1
    topic_metadata:
      name: /programs
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/Program
      type_description_hash: 
        RIHS01_334fab46241c7e56bc0a72405e0ef06cac15971b4f10a0ae6ee75a8ec94a0336
  - message_count: 1
    topic_metadata:
      name: /motion_plans
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/MotionPlan
      type_description_hash: 
        RIHS01_e9e742a8620d45eb5e013c2076985048d1307c96802b2931463205ddbd047382
  - message_count: 1
    topic_metadata:
      name: /waypoints
      offered_qos_profiles: []
      serialization_format: cdr
      type: geometry_msgs/msg/PoseArray
      type_description_hash: 
        RIHS01_af0cc36d190e104d546d168d6b39df04fa4b4ccecf59cb4c9ed328d3d5004aa0
  - message_count: 12
    topic_metadata:
      name: /action
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/AppliedAction
      type_description_hash: 
        RIHS01_c8ce2b96a6183c482d776aff3f453574d09cbfb28838c5a0f24deb43c0e4ad89
  - message_count: 1
    topic_metadata:
      name: /episode_end
      offered_qos_profiles: []
      serialization_format: cdr
      type: vla_interfaces/msg/EpisodeEnd
      type_description_hash: 
        RIHS01_f4860829844aab00917703d5fbafb458bbbc931f1ab97046a526bd33f3c9c1fe
  version: 9
