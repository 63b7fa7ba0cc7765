<?xml version="1.0"?>
<package format="3">
  <name>eqa_nodes</name>
  <version>0.1.0</version>
  <description>Answers questions about a place, from memory or by exploring it.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_perception</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <exec_depend>vla_runs</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
