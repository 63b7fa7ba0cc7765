"""The diagnosis of `vla probe`: from a run of a learned policy to the likely mistakes in its profile or statistics."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.images import decode_image
from vla_core.status import Fault
from vla_core.suite import EpisodeSetup, Suite, load_suite
from vla_policy_node.executor import InferenceCall, Pacing
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.input_images import contact_sheet
from vla_policy_node.probe.mistakes import Mistake, usual_mistakes
from vla_policy_node.probe.statistics_checks import FirstInference, statistics_problems
from vla_policy_node.probe.trials import TrialRunner, likeliest_mistakes
from vla_policy_node.profiles.profile import PROFILE_FILE
from vla_policy_node.profiles.profile_resolution import training_data
from vla_ros.spec_json import spec_from
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

HEALTHY_SUCCESS_RATE = 0.75  # a model with a wrong convention never does as well


@dataclass
class Diagnosis:
    """Examines some episodes of a run, and writes what it makes into the run's `probe` folder."""

    run: RunFolder
    manifest: Manifest
    records: Sequence[EpisodeRecord]
    pipeline: Pipeline
    canceled: Cancellation
    report: Callable[[str], None]  # gets each line of progress

    def findings(self) -> list[str]:
        self._folder.mkdir(exist_ok=True)
        settings = self.manifest.settings
        if settings.get("command") == "eval" and not {"planner", "cell", "arena"} & settings.keys():
            first_inferences, mistakes = self._run_trials()
            findings = self._describe(mistakes)
        else:
            self.report("Remedies are tried only for `vla eval` of a skill in a simulator: nothing will move.")
            first_inferences = list(filter(None, map(self._read_first_inference, self.records)))
            findings = []
        profile = self.pipeline.profile
        if first_inferences and first_inferences[0].images:
            file = self._folder / "seen.png"
            contact_sheet(first_inferences[0].images, training_data(Path(profile.checkpoint))).save(file)
            self.report(f"What the model saw: {file}")
        if not self.pipeline.statistics:
            self.report("The model gives no statistics to compare with. A profile can name them, as `statistics`.")
        if problems := statistics_problems(profile, self.pipeline.statistics, first_inferences):
            findings.append("\n  - ".join(["Wrong statistics, or inputs unlike the training data:", *problems]))
        return findings

    @property
    def _folder(self) -> Path:
        return self.run.path / "probe"

    def _run_trials(self) -> tuple[list[FirstInference], list[Mistake]]:
        """Runs the episodes with the profile as it is and, if they mostly fail, with each usual mistake corrected."""
        settings = self.manifest.settings
        profile = self.pipeline.profile
        suite = load_suite(settings["suite"])
        if isinstance(settings["max_steps"], int):  # otherwise each task has its own
            suite = replace(suite, max_steps=settings["max_steps"], per_task=())
        replan = settings.get("replan")
        pacing = Pacing(replan=replan if isinstance(replan, int) else 0)
        episodes = self._episodes(suite)
        mistakes = []
        with closing(plugins.load("robot", suite.robot)(**settings.get("robot_options", {}))) as robot:
            trials = TrialRunner(robot, suite, episodes, self.pipeline, pacing, self.canceled)
            baseline, total = trials.count_successes(profile, screening_episodes=len(episodes))
            self.report(f"  {baseline} of {total} as it is")
            if baseline < HEALTHY_SUCCESS_RATE * total:
                candidates = usual_mistakes(profile, [camera.name for camera in robot.spec.cameras])
                mistakes = likeliest_mistakes(trials, baseline, candidates, self.report)
            joint_count = len(robot.spec.chain.joints)
        return [self._first_inference(call, joint_count) for call in trials.first_calls], mistakes

    def _episodes(self, suite: Suite) -> list[tuple[EpisodeSetup, str]]:
        """With their instructions, which are empty where the robot words them."""
        uses_recorded = self.manifest.settings.get("instruction") or not suite.worded_by_robot
        episodes = []
        for record in self.records:
            setup = EpisodeSetup(record.suite, record.task, record.episode, record.seed)
            episodes.append((setup, record.instruction if uses_recorded else ""))
        return episodes

    def _describe(self, mistakes: list[Mistake]) -> list[str]:
        """Also writes the profile that corrects the first."""
        findings = [f"{mistake.name}." for mistake in mistakes]
        if mistakes:
            self.run.write(f"probe/{PROFILE_FILE}", mistakes[0].corrected.as_yaml())
            findings[0] += f" Mended: --policy {self._folder / PROFILE_FILE}"
        return findings

    def _first_inference(self, call: InferenceCall, joint_count: int) -> FirstInference:
        state, images = self.pipeline.latest(call.inputs)
        return FirstInference(call.observation.state.joint_positions[:joint_count], state, call.rows[0], images)

    def _read_first_inference(self, record: EpisodeRecord) -> FirstInference | None:
        with suppress(Fault), open_bag(self.run.bag(record.id)) as bag:
            if call := bag.first("/policy_calls"):
                joint_count = len(spec_from(bag.first("/episode_start").robot_spec).chain.joints)
                observation = next(each for each in bag.messages("/observation") if each.step >= call.step)
                images = {image.header.frame_id: decode_image(image.data.tobytes()) for image in call.images}
                first_row = call.actions[: call.action_size]
                return FirstInference(observation.joint_positions[:joint_count], call.state, first_row, images)
        return None
