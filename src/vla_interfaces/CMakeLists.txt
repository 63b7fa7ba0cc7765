cmake_minimum_required(VERSION 3.20)
project(vla_interfaces)

set(dependencies action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})

# Most of the time goes on reading the same headers, so each library is compiled as one file where its names allow that.
get_directory_property(libraries BUILDSYSTEM_TARGETS)
list(FILTER libraries INCLUDE REGEX "__rosidl_(typesupport_|generator_py)")
list(FILTER libraries EXCLUDE REGEX "introspection_cpp")
set_target_properties(${libraries} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
