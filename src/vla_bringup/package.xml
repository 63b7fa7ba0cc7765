<?xml version="1.0"?>
<package format="3">
  <name>vla_bringup</name>
  <version>0.1.0</version>
  <description>Graph descriptions, launch files, configuration and the command line.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>eqa_nodes</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>piper_driver</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sim_bridges</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>vla_arena</exec_depend>
  <exec_depend>vla_arena_core</exec_depend>
  <exec_depend>vla_console</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_description</exec_depend>
  <exec_depend>vla_eval</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_perception</exec_depend>
  <exec_depend>vla_planner</exec_depend>
  <exec_depend>vla_policy_node</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <exec_depend>vla_runs</exec_depend>
  <exec_depend>vla_verifier</exec_depend>
  <exec_depend>vla_voxposer</exec_depend>
  <test_depend>nav_msgs</test_depend>
  <test_depend>rcl_interfaces</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-mcp-pip</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-mujoco-pip</test_depend>
  <test_depend>python3-pil</test_depend>
  <test_depend>control_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-gymnasium-pip</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-pytorch-pip</test_depend>
  <test_depend>vla_gym</test_depend>
  <test_depend>trajectory_msgs</test_depend>
  <test_depend>python3-pytest-xdist</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-rosbags-pip</test_depend>
  <test_depend>python3-can</test_depend>
  <test_depend>python3-scipy</test_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-transformers-pip</test_depend>
  <test_depend>python3-websockets</test_depend>
  <test_depend>sensor_msgs</test_depend>
  <test_depend>std_msgs</test_depend>
  <test_depend>visualization_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
