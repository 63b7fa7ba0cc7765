<?xml version="1.0"?>
<package format="3">
  <name>vla_bringup</name>
  <version>0.1.0</version>
  <description>Graph descriptions, launch files, configuration and the command line.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>eqa_nodes</exec_depend>
  <exec_depend>piper_driver</exec_depend>
  <exec_depend>sim_bridges</exec_depend>
  <exec_depend>vla_arena</exec_depend>
  <exec_depend>vla_arena_core</exec_depend>
  <exec_depend>vla_console</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_description</exec_depend>
  <exec_depend>vla_eval</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_perception</exec_depend>
  <exec_depend>vla_planner</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <exec_depend>vla_runs</exec_depend>
  <exec_depend>vla_policy_node</exec_depend>
  <exec_depend>vla_verifier</exec_depend>
  <exec_depend>vla_voxposer</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
