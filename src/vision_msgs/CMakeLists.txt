cmake_minimum_required(VERSION 3.20)
project(vision_msgs)

include(../vla_interfaces/cmake/interfaces.cmake)
return_if_ros_provides(VisionInfo)
generate_all_interfaces(geometry_msgs std_msgs)
