"""What every MuJoCo simulator needs: cameras, and objects as shapes."""

import os

# MuJoCo picks its OpenGL back end on import, and its default needs a screen.
os.environ.setdefault("MUJOCO_GL", "egl")
