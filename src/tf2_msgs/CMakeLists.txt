cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

include(../vla_interfaces/cmake/interfaces.cmake)
return_if_ros_provides(TF2Error)
generate_all_interfaces(geometry_msgs)
