<?xml version="1.0"?>
<package format="3">
  <name>vla_eval</name>
  <version>0.1.0</version>
  <description>The recorder node, metrics, sweeps and reports.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <exec_depend>control_msgs</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend condition="$VLA_ROSDEP_PIP == 1">python3-rosbags-pip</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>vla_core</exec_depend>
  <exec_depend>vla_interfaces</exec_depend>
  <exec_depend>vla_ros</exec_depend>
  <exec_depend>vla_runs</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>sensor_msgs</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
