<?xml version="1.0"?>
<package format="3">
  <name>vla_description</name>
  <version>0.1.0</version>
  <description>The Piper and the desk, as URDF and MuJoCo models.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <test_depend condition="$VLA_ROSDEP_PIP == 1">python3-mujoco-pip</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
