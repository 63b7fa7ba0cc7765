<?xml version="1.0"?>
<package format="3">
  <name>vla_planner</name>
  <version>0.1.0</version>
  <description>Planners and the mission action server.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-mcp-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_perception</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
