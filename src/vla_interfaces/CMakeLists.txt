cmake_minimum_required(VERSION 3.20)
project(vla_interfaces)

include(cmake/interfaces.cmake)
generate_all_interfaces(action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
