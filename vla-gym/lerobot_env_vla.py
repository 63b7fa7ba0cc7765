"""The module that LeRobot imports for this distribution. It registers `--env.type=vla_libero`."""

import vla_gym.lerobot_plugin  # noqa: F401
