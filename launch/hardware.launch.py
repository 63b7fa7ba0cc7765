"""The Piper with its driver, skill, mission server, verifier and recorder. `--show-args` lists the settings."""

from launch import LaunchDescription

from vla_bringup.launch_description import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("hardware")
