"""SimplerEnv's 25 tasks, and those that ManiSkill 3 runs. A name may end in `:variants` or `:maniskill`."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial

from sim_bridges.simpler import grids
from sim_bridges.simpler.grids import Episode
from sim_bridges.simpler.options import SIMPLER_SIMULATOR
from vla_core.status import BadSetup, Refused
from vla_core.suite import Suite

ENGINE_PYTHON_VARIABLES = {"simpler": "VLA_SIMPLER_PYTHON", "maniskill": "VLA_MANISKILL_PYTHON"}
SIMPLER_INSTALL_ADVICE = (
    "SimplerEnv is on no registry. Install it from github.com/simpler-env/SimplerEnv in an environment of its own, "
    f"and set {ENGINE_PYTHON_VARIABLES['simpler']} to that environment's bin/python. "
    "`vla doctor simpler` then checks it."
)
DRAWERS = ("top", "middle", "bottom")
MANISKILL_TASK_EPISODES = 100


@dataclass(frozen=True)
class SimplerTask:
    """A task of SimplerEnv or ManiSkill 3, with its grid of evaluation episodes."""

    name: str
    instruction: str  # a summary: the environment gives each episode an instruction of its own
    max_steps: int
    grid: Callable[[bool], Iterable[Episode]]  # takes True for variant aggregation, False for visual matching
    engine: str = "simpler"
    episodes: tuple[Episode, ...] = ()

    @property
    def robot(self) -> str:
        return next(name for name in SIMPLER_SIMULATOR.default_suites if self.name.startswith(name))


def _widowx(name: str, instruction: str, environment: str, sink: bool = False) -> SimplerTask:
    grid = partial(grids.bridge, name=f"{environment}-v0", sink=sink)
    return SimplerTask(f"widowx_{name}", instruction, 120 if sink else 60, grid)


def _google(
    name: str, instruction: str, max_steps: int, grid: Callable[..., Iterable[Episode]], **grid_options: object
) -> SimplerTask:
    return SimplerTask(f"google_robot_{name}", instruction, max_steps, partial(grid, **grid_options))


def _drawer_variants() -> list[tuple[str, str, tuple[str, ...]]]:
    """For each drawer task: the prefix in its name, the word in its instruction, and the drawers that it covers."""
    return [("", "a", DRAWERS), *((f"{drawer}_", drawer, (drawer,)) for drawer in DRAWERS)]


CAN_POSES = {"horizontal_": "lr_switch", "vertical_": "laid_vertically", "standing_": "upright"}
TASKS = (
    _widowx("spoon_on_towel", "put the spoon on the towel", "PutSpoonOnTableClothInScene"),
    _widowx("carrot_on_plate", "put carrot on plate", "PutCarrotOnPlateInScene"),
    _widowx("stack_cube", "stack the green block on the yellow block", "StackGreenCubeOnYellowCubeBakedTexInScene"),
    _widowx("put_eggplant_in_basket", "put eggplant into yellow basket", "PutEggplantInBasketScene", sink=True),
    _google("pick_coke_can", "pick coke can", 80, grids.pick, poses=tuple(CAN_POSES.values())),
    *(
        _google(f"pick_{prefix}coke_can", "pick coke can", 80, grids.pick, poses=(pose,))
        for prefix, pose in CAN_POSES.items()
    ),
    _google("pick_object", "pick an object", 80, grids.pick, poses=("",), thing="RandomObject"),
    *(
        _google(f"move_near{ending}", "move an object near another", 80, grids.move_near, version=version)
        for ending, version in (("_v0", 0), ("_v1", 1), ("", 1))
    ),
    *(
        _google(f"{verb}_{prefix}drawer", f"{verb} {which} drawer", 113, grids.drawer, verb=verb, drawers=drawers)
        for verb in ("open", "close")
        for prefix, which, drawers in _drawer_variants()
    ),
    *(
        _google(f"place_in_closed_{prefix}drawer", f"open {which} drawer", 200, grids.into_drawer, drawers=drawers)
        for prefix, which, drawers in _drawer_variants()
    ),
    _google(
        "place_apple_in_closed_top_drawer", "open top drawer", 200, grids.into_drawer, drawers=("top",), apple=True
    ),
)


def _maniskill_task_grid(variants: bool) -> list[Episode]:
    if variants:
        return []
    return [Episode({"id": "StackCube-v1", "control_mode": "pd_ee_delta_pose"}, drawn=True)] * MANISKILL_TASK_EPISODES


MANISKILL_TASK = SimplerTask(  # its assets come with ManiSkill
    "maniskill_stack_cube", "stack the red cube on the green cube", 50, _maniskill_task_grid, engine="maniskill"
)


@cache
def suite_tasks(name: str) -> tuple[SimplerTask, ...]:
    """The suite's tasks, with their episodes filled in. A suite is named after one task, or after a robot."""
    base_name, _, protocol = name.partition(":")
    if protocol not in ("", "variants", "maniskill"):
        raise Refused(f"'{name}' is not a suite. After the colon comes `variants` or `maniskill`.")
    matching = [task for task in (*TASKS, MANISKILL_TASK) if base_name in (task.name, task.robot)]
    tasks = [replace(task, episodes=tuple(task.grid(protocol == "variants"))) for task in matching]
    if protocol == "maniskill":
        tasks = [_in_maniskill(task) for task in tasks if task.robot == "widowx"]
    tasks = [task for task in tasks if task.episodes]
    if not tasks and protocol == "variants":
        raise Refused(f"There is no {name}. SimplerEnv's scripts vary only the Google Robot's tasks.")
    if not tasks:
        raise Refused(f"There is no {name}. It has the WidowX tasks.")
    return tuple(tasks)


def _in_maniskill(task: SimplerTask) -> SimplerTask:
    build = {"id": task.episodes[0].build["id"].replace("-v0", "-v1")}
    return replace(task, engine="maniskill", episodes=tuple(replace(each, build=build) for each in task.episodes))


def python_for(engine: str) -> str:
    python = os.environ.get(ENGINE_PYTHON_VARIABLES[engine], "").strip()
    if not python:
        raise BadSetup(
            SIMPLER_INSTALL_ADVICE if engine == "simpler" else "ManiSkill is not set up. Run `vla setup maniskill`."
        )
    return os.path.expanduser(python)


def load(name: str) -> Suite:
    tasks = suite_tasks(name)
    engine = tasks[0].engine
    return Suite(
        name,
        robot=tasks[0].robot,
        instructions=tuple(task.instruction for task in tasks),
        max_steps=max(task.max_steps for task in tasks),
        episodes=max(len(task.episodes) for task in tasks),
        seed=0,
        per_task=tuple((len(task.episodes), task.max_steps) for task in tasks),
        notes_first_success=True,
        worded_by_robot=True,
        mission="any",
        part="maniskill" if engine == "maniskill" else "",
        require=partial(python_for, engine),
        options=SIMPLER_SIMULATOR.option_names if engine == "simpler" else (),
    )
