"""Seeded homes in MuJoCo, with questions about them."""

import sim_bridges.mujoco_world  # noqa: F401 (it chooses MuJoCo's OpenGL)
