# Shared by the workspace's interface packages.

# Builds every message, service and action of the package. The arguments are the packages that they refer to.
macro(generate_all_interfaces)
  foreach(package ament_cmake rosidl_default_generators ${ARGN})
    find_package(${package} REQUIRED)
  endforeach()

  add_compile_options(-w)  # generated code warns by the page, which would hide an error
  file(GLOB interfaces RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
  rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${ARGN})

  # Most of the time goes on reading the same headers, so each library is compiled as one file where its names allow that.
  get_directory_property(libraries BUILDSYSTEM_TARGETS)
  list(FILTER libraries INCLUDE REGEX "__rosidl_(typesupport_|generator_py)")
  list(FILTER libraries EXCLUDE REGEX "introspection_cpp")
  set_target_properties(${libraries} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  ament_export_dependencies(rosidl_default_runtime)
  ament_package()
endmacro()

# Ends the build of a package that stands in for one of ROS's own, if that one is installed.
# `message` is one that only ROS's own has, which tells it from an earlier build of ours.
macro(return_if_ros_provides message)
  string(REPLACE ":" ";" prefixes "$ENV{AMENT_PREFIX_PATH}")
  foreach(prefix IN LISTS prefixes)
    if(EXISTS "${prefix}/share/${PROJECT_NAME}/msg/${message}.msg")
      # Install nothing that could hide it: only the empty scripts that colcon's setup files expect.
      foreach(shell sh bash zsh)
        file(TOUCH "${CMAKE_BINARY_DIR}/local_setup.${shell}")
        install(FILES "${CMAKE_BINARY_DIR}/local_setup.${shell}" DESTINATION share/${PROJECT_NAME})
      endforeach()
      return()
    endif()
  endforeach()
endmacro()
