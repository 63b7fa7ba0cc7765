"""`vla probe`, from a run's bags to what is to be mended."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

import numpy as np

from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.geometry import Array
from vla_core.images import from_file
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup, load_suite
from vla_policy_node.executor import Call, Pacing
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.input_images import sheet
from vla_policy_node.probe.mistakes import usual_mistakes
from vla_policy_node.probe.statistics_checks import wrong_statistics
from vla_policy_node.probe.trials import TrialRunner, likeliest
from vla_policy_node.profiles.profile import FILE_NAME
from vla_policy_node.profiles.profile_resolution import training_data
from vla_ros.spec_json import spec_from
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

GOOD = 0.75  # of the episodes; a model with a wrong convention never does as well


@dataclass(frozen=True)
class Opening:
    """An episode's first call of the model."""

    joints: Array
    state: Array
    row: Array
    images: dict[str, np.ndarray]


@dataclass
class Diagnosis:
    run: RunFolder
    manifest: Manifest
    records: Sequence[EpisodeRecord]
    pipeline: Pipeline
    canceled: Cancellation
    tell: Callable[[str], None]

    def findings(self) -> list[str]:
        settings, folder = self.manifest.settings, self.run.path / "probe"
        folder.mkdir(exist_ok=True)
        if settings.get("command") == "eval" and not {"planner", "cell", "arena"} & settings.keys():
            openings, findings = self._try_remedies()
        else:
            self.tell("Remedies are tried only for `vla eval` of a skill in a simulator: nothing will move.")
            openings, findings = [opening for each in self.records for opening in self._recorded(each)], []
        profile, statistics = self.pipeline.profile, self.pipeline.statistics
        if openings and openings[0].images:
            sheet(openings[0].images, training_data(profile)).save(folder / "seen.png")
            self.tell(f"What the model saw: {folder / 'seen.png'}")
        if not statistics:
            self.tell("The model gives no statistics to compare with. A profile can name them, as `statistics`.")
        starts = [(each.joints, each.state, each.row) for each in openings]
        if wrong := list(wrong_statistics(profile, statistics, starts)):
            findings.append(
                "Wrong statistics, or inputs unlike the training data:" + "".join(f"\n  - {why}" for why in wrong)
            )
        return findings

    def _try_remedies(self) -> tuple[list[Opening], list[str]]:
        settings, profile = self.manifest.settings, self.pipeline.profile
        suite = load_suite(settings["suite"])
        if isinstance(settings["max_steps"], int):  # otherwise each task has its own
            suite = replace(suite, max_steps=settings["max_steps"], per_task=())
        told = bool(settings.get("instruction")) or not suite.worded_by_robot
        episodes = [(EpisodeSetup(r.suite, r.task, r.episode, r.seed), r.instruction * told) for r in self.records]
        replan = settings.get("replan")
        pacing = Pacing(replan=replan if isinstance(replan, int) else 0)
        with closing(plugins.load("robot", suite.robot)(**settings.get("robot_options", {}))) as robot:
            bench = TrialRunner(robot, suite, episodes, self.pipeline, pacing, self.canceled)
            baseline, total = bench.successes(profile, glance=len(episodes))
            self.tell(f"  {baseline} of {total} as it is")
            suspects = usual_mistakes(profile, [camera.name for camera in robot.spec.cameras])
            mistakes = [] if baseline >= GOOD * total else likeliest(bench, baseline, suspects, self.tell)
            joints = len(robot.spec.chain.joints)
        findings = [f"{mistake.name}." for mistake in mistakes]
        if mistakes:
            self.run.write(f"probe/{FILE_NAME}", mistakes[0].mended.as_yaml())
            findings[0] += f" Mended: --policy {self.run.path / 'probe' / FILE_NAME}"
        return [self._opening(call, joints) for call in bench.first_calls], findings

    def _opening(self, call: Call, joints: int) -> Opening:
        state, images = self.pipeline.latest(call.inputs)
        return Opening(call.look.state.joint_positions[:joints], state, call.rows[0], images)

    def _recorded(self, record: EpisodeRecord) -> list[Opening]:
        with suppress(Fault), open_bag(self.run.bag(record.id)) as bag:
            if call := bag.first("/policy_calls"):
                joints = len(spec_from(bag.first("/episode_start").robot_spec).chain.joints)
                now = next(each for each in bag.messages("/observation") if each.step >= call.step)
                images = {image.header.frame_id: from_file(image.data.tobytes()) for image in call.images}
                return [Opening(now.joint_positions[:joints], call.state, call.actions[: call.action_size], images)]
        return []
