"""Drift check: compares a scene with a reference, so that another MuJoCo or other assets cannot go unnoticed.

`python -m sim_bridges.libero.drift` writes the reference anew.
"""

import gc
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mujoco
import numpy as np

from sim_bridges.libero import panda
from sim_bridges.libero.simulation import LiberoSimulation
from sim_bridges.libero.tasks import LiberoTask
from sim_bridges.mujoco_world.cameras import Cameras
from vla_core.geometry import Array
from vla_core.status import BadSetup

REFERENCE_FILE = Path(__file__).with_name("reference.npz")
PROBE_ACTION = np.array([0.3, -0.3, 0.3, 0.1, -0.1, 0.1, 1.0])  # so that the controller and the gripper count too
PROBE_STEPS = 3
THUMBNAIL_BLOCKS = 16  # along each side

# What differs between processors and graphics drivers stays well below these.
DRIFT_TOLERANCES = {
    "masses, sizes and friction": 1e-6,  # relative
    "settled poses": 1e-3,  # m, rad, or parts of a quaternion
    "pixels": 10.0,  # of 255, in any block
}


def probe(simulation: LiberoSimulation) -> dict[str, Array]:
    """Measure the model and a short motion. The simulation is left in the state that the reference's pixels show."""
    simulation.reset(episode=0, seed=7)
    for _ in range(PROBE_STEPS):
        simulation.step(PROBE_ACTION)
    model = simulation.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    properties = model.body_mass, model.geom_size[solid], model.geom_friction[solid], model.dof_damping
    sums = np.log([np.sum(values) for values in properties])
    return {"masses, sizes and friction": sums, "settled poses": simulation.qpos}


def thumbnails(frames: list[np.ndarray]) -> dict[str, Array]:
    """The mean colour of each block of each frame."""
    blocks = np.reshape(
        frames, (len(frames), THUMBNAIL_BLOCKS, -1, THUMBNAIL_BLOCKS, frames[0].shape[1] // THUMBNAIL_BLOCKS, 3)
    )
    return {"pixels": blocks.mean(axis=(2, 4)).round().astype(np.uint8)}


def reference_key(task: LiberoTask, quantity: str) -> str:
    return f"{task.bddl.parent.name}/{task.bddl.stem}/{quantity}"


def check(task: LiberoTask, measured: dict[str, Array]) -> None:
    """Raises `BadSetup` if a measurement differs from the task's reference."""
    with np.load(REFERENCE_FILE) as reference:
        for quantity, values in measured.items():
            expected = reference[reference_key(task, quantity)].astype(float)
            difference = np.abs(values - expected).max() if values.shape == expected.shape else np.inf
            if not difference <= DRIFT_TOLERANCES[quantity]:
                raise BadSetup(
                    f"LIBERO has drifted: the {quantity} of '{task.instruction}' differ from the reference by "
                    f"{difference:.3g} (at most {DRIFT_TOLERANCES[quantity]:g} is allowed), so scores would not be "
                    f"comparable. This is MuJoCo {mujoco.__version__} with robosuite {version('robosuite')}; "
                    "the reference is 3.3.7 with 1.4.0. "
                    "Check those and LIBERO's assets, or pass --allow-drift to run and label the result."
                )


def pixel_check(simulation: LiberoSimulation, standard_cameras: Cameras | None) -> Callable[[], None]:
    """After `probe`: a check to call before each frame, so that a sweep which asks for none never starts OpenGL."""
    task = simulation.task
    cameras = standard_cameras or panda.cameras(simulation, "plain")
    if standard_cameras is None:
        cameras.close()  # so that it holds nothing once it has rendered
    render = cameras.snapshot(simulation.seen)

    @cache  # once it has passed
    def check_pixels() -> None:
        check(task, thumbnails([render(name).rgb for name in panda.CAMERAS.values()]))

    return check_pixels


def write_reference() -> None:
    from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
    from sim_bridges.libero.tasks import suite_tasks

    reference: dict[str, Array] = {}
    for task in (task for suite in LIBERO_STEP_BUDGETS for task in suite_tasks(suite)):
        simulation = LiberoSimulation(task)
        measured = probe(simulation)
        cameras = panda.cameras(simulation, "plain")
        measured |= thumbnails([cameras.render(simulation.seen, name, False).rgb for name in panda.CAMERAS.values()])
        cameras.close()
        gc.collect()
        reference |= {reference_key(task, quantity): values for quantity, values in measured.items()}
    np.savez_compressed(REFERENCE_FILE, allow_pickle=False, **reference)


if __name__ == "__main__":
    write_reference()
