"""A house, and the node that answers questions about it or about recordings. `--show-args` lists the settings."""

from launch import LaunchDescription

from vla_bringup.launching import description


def generate_launch_description() -> LaunchDescription:
    return description("eqa")
