<?xml version="1.0"?>
<package format="3">
  <name>vla_voxposer</name>
  <version>0.1.0</version>
  <description>VoxPoser: from an instruction to value maps, a path and waypoints.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <exec_depend>vla_runs</exec_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>vla_description</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
