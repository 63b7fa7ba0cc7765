<?xml version="1.0"?>
<package format="3">
  <name>vla_gym</name>
  <version>0.1.0</version>
  <description>LIBERO and the desk as Gymnasium environments, with no ROS, and a plug-in for lerobot-eval.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-gymnasium-pip</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>sim_bridges</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
