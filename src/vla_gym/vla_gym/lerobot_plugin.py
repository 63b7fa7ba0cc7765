"""`--env.type=vla_libero` for LeRobot: its own LIBERO environment's settings and results, on our simulator."""

from dataclasses import dataclass
from typing import Any

from lerobot.configs import PreTrainedConfig, parser
from lerobot.envs import configs
from lerobot.envs.utils import parse_camera_names

from vla_core.status import Refused
from vla_gym.layout import whole_number
from vla_gym.lerobot_rollouts import TaskRollouts
from vla_gym.vector_env import LiberoVectorEnv

FRAME_KEYS_BY_CAMERA = {"agentview_image": "image", "robot0_eye_in_hand_image": "image2"}
FIXED_SETTINGS = {"fps": 20, "init_states": True, "hard_reset": True, "is_libero_plus": False, "max_parallel_tasks": 1}
LEROBOTS_STEP_BUDGETS = {"libero_spatial": 280}  # where they differ from the standard protocol's
QUEUEING_POLICIES = ("act", "pi0", "pi05", "smolvla")  # they read an observation only when their actions run out


@configs.EnvConfig.register_subclass("vla_libero")
@dataclass
class VlaLiberoEnv(configs.LiberoEnv):
    # Steps between fresh frames. By default, as often as the policy of --policy.path reads them.
    frame_interval: int | None = None
    # Undo the darkening of textures by MuJoCo 3.3.3 and later, which LeRobot's own environment leaves as it is.
    restore_colours: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in FIXED_SETTINGS.items():
            if getattr(self, name) != value:
                raise Refused(f"vla_libero runs only with --env.{name}={value}.")
        if unknown := set(parse_camera_names(self.camera_name)) - FRAME_KEYS_BY_CAMERA.keys():
            raise Refused(f"vla_libero has no camera {min(unknown)}. It has: {', '.join(FRAME_KEYS_BY_CAMERA)}.")

    def create_envs(self, n_envs: int, use_async_envs: bool = False) -> dict[str, dict[int, Any]]:
        """One set of workers serves every task in turn."""
        suites = [suite.strip() for suite in self.task.split(",") if suite.strip()]
        if not suites or self.task_ids == []:
            raise Refused("--env.task and --env.task_ids leave no task to run.")
        interval = _interval_of_policy() if self.frame_interval is None else self.frame_interval
        whole_number("--env.frame_interval", interval, least=1)
        names = self.camera_name_mapping or FRAME_KEYS_BY_CAMERA
        frame_keys = {names[camera]: FRAME_KEYS_BY_CAMERA[camera] for camera in parse_camera_names(self.camera_name)}
        envs = LiberoVectorEnv(
            n_envs,
            workers=None if use_async_envs else 1,
            autoreset_mode="Disabled",
            image_size=(self.observation_height, self.observation_width),
            control_mode=self.control_mode,
            dark_textures=not self.restore_colours,
        )
        rollouts: dict[str, dict[int, Any]] = {suite: {} for suite in suites}
        for suite in suites:
            max_steps = self.episode_length or LEROBOTS_STEP_BUDGETS.get(suite)
            for task, start_states in envs.call("count_episodes", suite, self.task_ids)[0].items():
                options = {"suite": suite, "task": task, "max_steps": max_steps}
                last = TaskRollouts(envs, options, start_states, frame_keys, interval, self.obs_type != "pixels")
                rollouts[suite][task] = last
        last.closes_workers = True
        return rollouts


def _interval_of_policy() -> int:
    """LeRobot tells an environment nothing of the policy, so this reads the command line as LeRobot's own does."""
    path = parser.get_path_arg("policy")
    may_record = parser.parse_arg("eval.recording") or parser.parse_arg("config_path")
    if not path or may_record:
        return 1
    policy = PreTrainedConfig.from_pretrained(path, cli_overrides=parser.get_cli_overrides("policy"))
    is_ensembled = getattr(policy, "temporal_ensemble_coeff", None) is not None
    if policy.type not in QUEUEING_POLICIES or policy.n_obs_steps != 1 or is_ensembled:
        return 1
    return int(policy.n_action_steps)
