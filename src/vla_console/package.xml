<?xml version="1.0"?>
<package format="3">
  <name>vla_console</name>
  <version>0.1.0</version>
  <description>The browser pages.</description>
  <maintainer email="vla-stack@example.org">The vla-stack authors</maintainer>
  <license>MIT</license>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
