<?xml version="1.0"?>
<package format="3">
  <name>vla_verifier</name>
  <version>0.1.0</version>
  <description>Verifiers, which judge whether a step is done.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
