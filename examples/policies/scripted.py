"""A scripted policy for LIBERO, as a template for your own. docs/tutorials/evaluate.md runs it.

It ignores its image and its instruction, and picks at one fixed position: that of the soup can in task 0 of
`libero_object`. Its score therefore says nothing about LIBERO.
"""

import numpy as np

OPEN = -1
CLOSED = 1
CHUNK_STEPS = 5
FULL_ACTION_TRAVEL_M = 0.07  # about how far an action of 1 moves the tool in a chunk
# The tool's position in metres, the gripper, and the number of chunks for which they are the target.
WAYPOINTS = [
    ((-0.12, -0.24, 0.20), OPEN, 7),
    ((-0.12, -0.24, 0.05), OPEN, 5),
    ((-0.12, -0.24, 0.05), CLOSED, 3),
    ((-0.12, -0.24, 0.28), CLOSED, 5),
    ((0.00, 0.26, 0.28), CLOSED, 11),
    ((0.00, 0.26, 0.18), CLOSED, 3),
    ((0.00, 0.26, 0.18), OPEN, 1),
]
TARGETS = [(position, gripper) for position, gripper, chunks in WAYPOINTS for _ in range(chunks)]


class Scripted:
    profile = """
        robots: libero
        cameras:
          main: {key: image, size: [224, 224]}
        state: {key: position, parts: [tool_position]}
        actions: {mode: robot, rate: 20, gripper: {open: -1, closed: 1}}
    """

    def reset(self):
        self.targets = iter(TARGETS)

    def infer(self, observation):
        """Call your model here. `observation` holds `image`, `position` and `prompt`."""
        position, gripper = next(self.targets, TARGETS[-1])
        translation = np.clip((position - observation["position"]) / FULL_ACTION_TRAVEL_M, -1, 1)
        rotation = np.zeros(3)
        return np.tile([*translation, *rotation, gripper], (CHUNK_STEPS, 1))
