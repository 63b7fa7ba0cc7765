"""Installation check for SimplerEnv, which `vla doctor` runs."""

from collections.abc import Iterator
from contextlib import closing

from sim_bridges.simpler.tasks import ENGINE_PYTHON_VARIABLES, python_for, suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.ipc.workers import WorkerProcess
from vla_core.status import Fault

CHECK_TIMEOUT_S = 120.0  # a software driver compiles its shaders first
CHECK_HOST = "sim_bridges.simpler.hosts.simpler_env:InstallationProbe"
VULKAN_ADVICE = (
    "Install the Vulkan loader (libvulkan1) and a driver. Without a GPU, that is conda-forge's mesa-lavapipe, with "
    "VK_ICD_FILENAMES set to its share/vulkan/icd.d/lvp_icd.x86_64.json."
)


def explain_start_failure(problem: Fault, engine: str) -> str:
    """The message of a worker that could not start, with the next step where the cause is known."""
    if "vulkan" in str(problem).lower() or "vk::" in str(problem):
        return f"{problem} {VULKAN_ADVICE}"
    if "ModuleNotFoundError" in str(problem) or "interpreter" in str(problem):
        return f"{ENGINE_PYTHON_VARIABLES[engine]} does not name a Python that has the simulator. {problem}"
    return str(problem)


def check_installation() -> Iterator[tuple[bool, str]]:
    """Whether each thing is fine, and a sentence."""
    tasks = (task for name in ("widowx", "google_robot", "google_robot:variants") for task in suite_tasks(name))
    stages = {episode.build["scene_name"] for task in tasks for episode in task.episodes} - {"dummy_drawer"}
    try:
        python = python_for("simpler")
        with closing(WorkerProcess(python, CHECK_HOST, {})) as probe:
            missing = probe.call("missing_meshes", {"stages": sorted(stages)}, CHECK_TIMEOUT_S, Cancellation())
            yield True, f"SimplerEnv is installed for {python}."
            if missing:
                advice = "Scenes with them are refused; --stand-in puts a box in a table's place."
                yield False, f"Meshes are missing: {', '.join(missing)}. {advice}"
            else:
                yield True, "It has its meshes."
            try:
                probe.call("render_test_frame", {}, CHECK_TIMEOUT_S, Cancellation())
                yield True, "SAPIEN renders through Vulkan."
            except Fault as problem:  # with some drivers the process just dies
                yield False, f"SAPIEN cannot render. {problem} {VULKAN_ADVICE}"
    except Fault as problem:
        yield False, explain_start_failure(problem, "simpler")
