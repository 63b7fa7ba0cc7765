cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

# TF2Error tells ROS's own package from an earlier build of this one.
string(REPLACE ":" ";" prefixes "$ENV{AMENT_PREFIX_PATH}")
foreach(prefix IN LISTS prefixes)
  if(EXISTS "${prefix}/share/tf2_msgs/msg/TF2Error.msg")
    # Install nothing that could hide it: only the empty scripts that colcon's setup files expect.
    foreach(shell sh bash zsh)
      file(TOUCH "${CMAKE_BINARY_DIR}/local_setup.${shell}")
      install(FILES "${CMAKE_BINARY_DIR}/local_setup.${shell}" DESTINATION share/tf2_msgs)
    endforeach()
    return()
  endif()
endforeach()

find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME} msg/TFMessage.msg DEPENDENCIES geometry_msgs)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
