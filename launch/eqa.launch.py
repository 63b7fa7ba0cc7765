"""A house, and the node that answers questions about it or about recordings. `--show-args` lists the settings."""

from launch import LaunchDescription

from vla_bringup.launch_description import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("eqa")
