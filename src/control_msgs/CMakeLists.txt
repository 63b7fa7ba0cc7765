cmake_minimum_required(VERSION 3.20)
project(control_msgs)

include(../vla_interfaces/cmake/interfaces.cmake)
return_if_ros_provides(JointJog)
generate_all_interfaces(action_msgs builtin_interfaces std_msgs trajectory_msgs)
