<?xml version="1.0"?>
<package format="3">
  <name>vla_core</name>
  <version>0.1.0</version>
  <description>Contracts, geometry, kinematics and the guard. Imports no ROS.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-openai-pip</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pytest</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-pytorch-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-transformers-pip</exec_depend>
  <exec_depend>python3-uvicorn</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
