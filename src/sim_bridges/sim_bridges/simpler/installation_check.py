"""What `vla doctor` finds out about a SimplerEnv installation."""

from collections.abc import Iterator
from contextlib import closing

from sim_bridges.simpler.tasks import PYTHONS, python_for, suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.status import Fault

PATIENCE = 120.0  # s; a software driver compiles its shaders first
VULKAN = (
    "Install the Vulkan loader (libvulkan1) and a driver. Without a GPU, that is conda-forge's mesa-lavapipe, with "
    "VK_ICD_FILENAMES set to its share/vulkan/icd.d/lvp_icd.x86_64.json."
)


def explained(problem: Fault, engine: str) -> str:
    """For a worker that could not start."""
    if "vulkan" in str(problem).lower() or "vk::" in str(problem):
        return f"{problem} {VULKAN}"
    if "ModuleNotFoundError" in str(problem) or "interpreter" in str(problem):
        return f"{PYTHONS[engine]} does not name a Python that has the simulator. {problem}"
    return str(problem)


def findings() -> Iterator[tuple[bool, str]]:
    """Whether each thing is fine, and a sentence."""
    suites = ("widowx", "google_robot", "google_robot:variants")
    stages = {each.build["scene_name"] for name in suites for task in suite_tasks(name) for each in task.episodes}
    try:
        with closing(
            WorkerProcess(python := python_for("simpler"), "sim_bridges.simpler.hosts.simpler_env:Examiner", {})
        ) as it:
            missing = it.call("missing", {"stages": sorted(stages - {"dummy_drawer"})}, PATIENCE, Cancellation())
            yield True, f"SimplerEnv is installed for {python}."
            advice = "Scenes with them are refused; --stand-in puts a box in a table's place."
            yield (
                not missing,
                f"Meshes are missing: {', '.join(missing)}. {advice}" if missing else "It has its meshes.",
            )
            try:
                it.call("renders", {}, PATIENCE, Cancellation())
                yield True, "SAPIEN renders through Vulkan."
            except Fault as problem:  # with some drivers the process just dies
                yield False, f"SAPIEN cannot render. {problem} {VULKAN}"
    except Fault as problem:
        yield False, explained(problem, "simpler")
