<?xml version="1.0"?>
<package format="3">
  <name>sim_bridges</name>
  <version>0.1.0</version>
  <description>Simulators behind the Robot contract: the desk and LIBERO.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-gymnasium-pip</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-mujoco-pip</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opengl</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-pytorch-pip</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>vla_arena_core</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_description</exec_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-yaml</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
