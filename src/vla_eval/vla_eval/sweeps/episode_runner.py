"""The episode runner: one episode on a graph, from reset to closed bag."""

import math
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import SetBool
from tqdm import tqdm

from vla_core.cancellation import Cancellation
from vla_core.status import Code, Ended, Fault
from vla_core.suite import EpisodeSetup
from vla_interfaces.action import ExecuteSkill, RunMission
from vla_interfaces.srv import Approve, EndEpisode, Settle, StartEpisode
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.heartbeat import Heartbeat
from vla_ros.operator_prompts import PromptWithdrawn
from vla_ros.runtime.private_graph import PrivateGraph
from vla_runs.episode_ids import episode_id

EPISODE_HANG_TIMEOUT_S = 1800.0  # on the wall's clock with no news; a person or a model may take many minutes


@dataclass(frozen=True)
class Job:
    """One episode that is to be run."""

    setup: EpisodeSetup
    instruction: str
    as_mission: bool
    scored: bool = True
    video_fps: float = 0.0
    record_frames: bool = True
    max_steps: int = 0  # 0 for the suite's own budget
    worded_by_robot: bool = False  # `instruction` then only describes the task
    settling: float = 0.0  # as in Suite
    category: str = ""
    names_seed: bool = False  # in its id, as for each seed of a run but the first

    @property
    def id(self) -> str:
        return episode_id(self.setup, self.names_seed)


@dataclass(frozen=True)
class OperatorCallbacks:
    """A person who follows a mission's events. By default nobody does, so nothing is approved or confirmed."""

    see: Callable[[Any], None] = lambda event: None
    consents: Callable[[Any], bool] = lambda event: False  # may wait for a person, or raise `PromptWithdrawn`
    is_present: bool = False  # to be asked what a goal means


class EpisodeRunner:
    """Opens each episode, sends its goal to the mission server or the skill, and closes it."""

    def __init__(self, graph: PrivateGraph, canceled: Cancellation, operator: OperatorCallbacks) -> None:
        node = graph.node
        self._supervisor = graph.supervisor
        self._canceled = canceled
        self._operator = operator
        self._name = Heartbeat(node).name
        self._progress_at = time.monotonic()
        self._open = False
        self._start = BlockingServiceClient(
            node, StartEpisode, "start_episode", self._check, EPISODE_HANG_TIMEOUT_S
        )  # an arena has a queue
        self._end = BlockingServiceClient(node, EndEpisode, "end_episode", self._check)
        self._settle = BlockingServiceClient(node, Settle, "settle", self._check)
        self._mission = BlockingActionClient(node, RunMission, "run_mission", self._check)
        self._skill = BlockingActionClient(node, ExecuteSkill, "execute_skill", self._check)
        self._approve = BlockingServiceClient(node, Approve, "approve")
        self._confirm = BlockingServiceClient(node, SetBool, "confirm")
        topics.RECORDER_STATUS.subscribe(node, self._progressed, raw=True)
        topics.LOADING.subscribe(node, self._on_loading)

    def ready(self, job: Job) -> None:
        self._progressed()
        self._skill.wait(timeout_s=math.inf)  # for as long as it reports progress with its model
        if job.as_mission:
            self._mission.wait()
        self._start.wait()

    def run(self, job: Job) -> None:
        """Raises `Fault` if the graph could not record the episode; the graph is then of no more use."""
        self._open = True
        self._declined = False
        started = self._start.checked(
            self._canceled,
            id=job.id,
            reset=True,
            instruction="" if job.worded_by_robot else job.instruction,
            scored=job.scored,
            video_fps=job.video_fps,
            max_steps=job.max_steps,
            omit_frames=not job.record_frames,
            **vars(job.setup),
        )
        try:
            if job.as_mission:
                attended = self._operator.is_present
                result = self._mission(self._canceled, self._on_feedback, goal=started.instruction, attended=attended)
            else:
                result = self._run_skill(job, started.instruction)
            outcome = result.status
            if self._declined and outcome.code == Code.CANCELED:
                outcome.code = int(Code.FAILED)  # of the plan; as an error it would drop out of the success rate
        except Ended as ended:
            if ended.status.code is not Code.CANCELED:
                raise
            outcome = convert.status_message(ended.status)
        self._end.checked(outcome=outcome)
        self._open = False
        if outcome.code == Code.BAD_SETUP:
            convert.status_from(outcome).check()

    def _run_skill(self, job: Job, instruction: str) -> ExecuteSkill.Result:
        while True:
            last = result = self._skill(self._canceled, instruction=instruction, lease_owner=self._name)
            if job.settling and result.status.code == Code.OK:
                last = self._settle(seconds=job.settling)
            if last.status.code != Code.RESTARTED:
                return result

    def _on_feedback(self, feedback: RunMission.Feedback) -> None:
        event = feedback.event
        self._progressed()
        self._operator.see(event)
        if event.kind in (event.AWAITING_APPROVAL, event.AWAITING_CLARIFICATION, event.AWAITING_CONFIRMATION):
            threading.Thread(target=self._ask, args=(event,), daemon=True).start()

    def _ask(self, event: Any) -> None:
        try:
            yes = self._operator.consents(event)
        except PromptWithdrawn:
            return
        self._declined = not yes
        if event.kind == event.AWAITING_CONFIRMATION:
            self._confirm(data=yes)
        else:
            self._approve(plan_id=event.plan_id, reject=not yes)

    def _on_loading(self, message: String) -> None:
        self._progressed()
        tqdm.write(message.data, file=sys.stderr)

    def _progressed(self, _: bytes = b"") -> None:
        self._progress_at = time.monotonic()

    def _check(self) -> None:
        self._supervisor.check()
        if self._canceled.is_set() and not self._open:
            raise Ended("Interrupted.", Code.CANCELED)
        if time.monotonic() - self._progress_at > EPISODE_HANG_TIMEOUT_S:
            raise Fault(f"The episode made no progress for {EPISODE_HANG_TIMEOUT_S:g} s.")
