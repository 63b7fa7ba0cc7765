"""Compares a scene with the reference, so that another MuJoCo or other assets cannot change a score silently.

`python -m sim_bridges.libero.drift` writes the reference anew.
"""

import gc
from importlib.metadata import version
from pathlib import Path

import mujoco
import numpy as np

from sim_bridges.libero.simulation import Simulation
from sim_bridges.libero.tasks import LiberoTask
from vla_core.geometry import Array
from vla_core.status import BadSetup

REFERENCE = Path(__file__).with_name("reference.npz")
NUDGE = np.array([0.3, -0.3, 0.3, 0.1, -0.1, 0.1, 1.0])  # so that the controller and the gripper count too
THUMBNAIL = 16  # blocks along each side

# What differs between processors and graphics drivers stays well below these.
TOLERANCES = {
    "masses, sizes and friction": 1e-6,  # relative
    "settled poses": 1e-3,  # m, rad, or parts of a quaternion
    "pixels": 10.0,  # of 255, in any block
}


def probe(simulation: Simulation) -> dict[str, Array]:
    """Leaves the simulation in the state whose pixels are the reference's."""
    simulation.reset(episode=0, seed=7)
    for _ in range(3):
        simulation.step(NUDGE)
    model = simulation.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    properties = model.body_mass, model.geom_size[solid], model.geom_friction[solid], model.dof_damping
    sums = np.log([np.sum(values) for values in properties])
    return {"masses, sizes and friction": sums, "settled poses": simulation.qpos}


def thumbnails(frames: list[np.ndarray]) -> dict[str, Array]:
    blocks = np.reshape(frames, (len(frames), THUMBNAIL, -1, THUMBNAIL, frames[0].shape[1] // THUMBNAIL, 3))
    return {"pixels": blocks.mean(axis=(2, 4)).round().astype(np.uint8)}


def key(task: LiberoTask, what: str) -> str:
    return f"{task.bddl.parent.name}/{task.bddl.stem}/{what}"


def check(task: LiberoTask, found: dict[str, Array]) -> None:
    with np.load(REFERENCE) as reference:
        for what, values in found.items():
            expected = reference[key(task, what)].astype(float)
            gap = np.abs(values - expected).max() if values.shape == expected.shape else np.inf
            if not gap <= TOLERANCES[what]:
                raise BadSetup(
                    f"LIBERO has drifted: the {what} of '{task.instruction}' differ from the reference by {gap:.3g} "
                    f"(at most {TOLERANCES[what]:g} is allowed), so scores would not be comparable. This is MuJoCo "
                    f"{mujoco.__version__} with robosuite {version('robosuite')}; the reference is 3.3.7 with 1.4.0. "
                    "Check those and LIBERO's assets, or pass --allow-drift to run and label the result."
                )


def write_reference() -> None:
    from sim_bridges.libero import panda
    from sim_bridges.libero.suite import MAX_STEPS
    from sim_bridges.libero.tasks import suite_tasks

    reference: dict[str, Array] = {}
    for task in (task for suite in MAX_STEPS for task in suite_tasks(suite)):
        simulation = Simulation(task)
        found = probe(simulation)
        cameras = panda.cameras(simulation.model, "plain")
        found |= thumbnails([cameras.render(simulation.seen, name, False).rgb for name in panda.CAMERAS.values()])
        cameras.close()
        gc.collect()
        reference |= {key(task, what): values for what, values in found.items()}
    np.savez_compressed(REFERENCE, allow_pickle=False, **reference)


if __name__ == "__main__":
    write_reference()
