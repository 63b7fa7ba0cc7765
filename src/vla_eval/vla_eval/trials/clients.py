"""The trials' clients of the arm, the policies and the verifier, over ROS."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from control_msgs.action import GripperCommand
from control_msgs.msg import GripperCommand as GripperGoal
from std_srvs.srv import SetBool, Trigger

from vla_core.cancellation import Cancellation
from vla_core.mission import PlanStep, Verdict
from vla_core.status import Code, Ended, Failed, Status
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import EPISODE_HANG_TIMEOUT_S, Job
from vla_interfaces.action import ExecuteSkill, MoveTo, RunMission
from vla_interfaces.srv import EndEpisode, Observe, ResetScene, Settle, StartEpisode, Verify
from vla_ros import convert
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.heartbeat import Heartbeat
from vla_ros.runtime.private_graph import PrivateGraph
from vla_ros.spec_listener import SpecListener

GRIPPER_ACTION = "gripper_controller/gripper_cmd"
MAIN_CAMERA = "main"


def of_policy(name: str, index: int) -> str:
    """The name of a node, an action or a service of which each policy has its own."""
    return f"{name}_{index + 1}"


class PolicyClients:
    """The clients of one policy: of its skill, and of its mission server if its tasks are missions."""

    def __init__(self, graph: PrivateGraph, index: int) -> None:
        node = graph.node
        check = graph.supervisor.check
        self.skill = BlockingActionClient(node, ExecuteSkill, of_policy("execute_skill", index), check)
        self.mission = BlockingActionClient(node, RunMission, of_policy("run_mission", index), check)
        self.confirm = BlockingServiceClient(node, SetBool, of_policy("confirm", index), check)


class TrialClients:
    """One graph serves all trials, so no model's start tells the policy, and no new driver releases a hold."""

    def __init__(self, graph: PrivateGraph, policies: Sequence[str], has_verifier: bool) -> None:
        node = graph.node
        self.check = check = graph.supervisor.check
        self.has_verifier = has_verifier
        self._policies = {name: PolicyClients(graph, index) for index, name in enumerate(policies)}
        self._heartbeat = Heartbeat(node)
        self._robot = SpecListener(node)
        self._stop = BlockingServiceClient(node, Trigger, "stop")
        self._resume = BlockingServiceClient(node, Trigger, "resume", check)
        self._gripper = BlockingActionClient(node, GripperCommand, GRIPPER_ACTION, check)
        self._move = BlockingActionClient(node, MoveTo, "move_to", check)
        self._reset = BlockingServiceClient(node, ResetScene, "reset_scene", check)
        self._observe = BlockingServiceClient(node, Observe, "observe", check)
        self._settle = BlockingServiceClient(node, Settle, "settle", check)
        self._start = BlockingServiceClient(node, StartEpisode, "start_episode", check)
        self._end = BlockingServiceClient(node, EndEpisode, "end_episode", check)
        self._verify = BlockingServiceClient(node, Verify, "verify", check, EPISODE_HANG_TIMEOUT_S)

    def wait_until_ready(self, as_mission: bool, canceled: Cancellation) -> None:
        """A model may have to be downloaded first."""
        servers: list[BlockingActionClient | BlockingServiceClient] = [self._start, self._stop, self._move]
        servers += [policy.skill for policy in self._policies.values()]
        servers += [policy.mission for policy in self._policies.values() if as_mission]
        for server in (*servers, self._verify) if self.has_verifier else servers:
            server.wait(canceled, EPISODE_HANG_TIMEOUT_S)

    def stop(self) -> None:
        """The latched stop, straight to the driver."""
        self._stop()

    def resume(self) -> None:
        reply = self._resume()
        if not reply.success:
            raise Ended(reply.message, Code.STOPPED)

    def go_home(self, setup: EpisodeSetup, canceled: Cancellation) -> None:
        """The gripper opens first, since no path allows for a load. The emulator then lays its scene out."""
        opened = self._gripper(canceled, command=GripperGoal(position=self._robot.latest().gripper.max_width))
        canceled.check()
        self.require_running()
        if not opened.reached_goal:
            raise Failed("The gripper did not open.")
        convert.status_from(self._move(canceled, posture="home").status).check()
        self._reset.checked(**vars(setup))

    def require_running(self) -> None:
        """Raises with the cause while the arm holds."""
        self._settle.checked(seconds=0.0)

    def picture(self) -> np.ndarray:
        return convert.pixels_from(self._observe.checked(cameras=[MAIN_CAMERA]).images[0])

    def time_limit_s(self, job: Job) -> float:
        return job.max_steps * self._robot.latest().action_space.period

    def start_episode(self, bag_id: str, job: Job) -> None:
        self._start.checked(
            id=bag_id, instruction=job.instruction, video_fps=job.video_fps, omit_frames=not job.record_frames
        )

    def end_episode(self, status: Status) -> None:
        self._end.checked(outcome=convert.status_message(status))

    def run_policy(self, policy: str, job: Job, canceled: Cancellation, on_handover: Callable[[], None]) -> Status:
        """The judge's `go` stands for a plan's approval: a plan would tell the policy."""
        clients = self._policies[policy]

        def on_feedback(feedback: Any) -> None:
            if job.as_mission and feedback.event.kind != feedback.event.AWAITING_CONFIRMATION:
                return
            if job.as_mission or feedback.awaiting_confirmation:
                on_handover()

        if job.as_mission:
            result = clients.mission(canceled, on_feedback, goal=job.instruction, approval="skip")
        else:
            limits = {"timeout": self.time_limit_s(job), "lease_owner": self._heartbeat.name}
            result = clients.skill(canceled, on_feedback, instruction=job.instruction, **limits)
        return convert.status_from(result.status)

    def confirm_handover(self, policy: str) -> None:
        self._policies[policy].confirm.send(data=True)

    def take_baseline(self, instruction: str, canceled: Cancellation) -> None:
        self._ask_verifier(Verify.Request.MISSION_BASELINE, instruction, canceled)

    def verify(self, instruction: str, canceled: Cancellation) -> Verdict:
        return convert.verdict_from(self._ask_verifier(Verify.Request.GOAL, instruction, canceled).verdict)

    def _ask_verifier(self, moment: str, instruction: str, canceled: Cancellation) -> Verify.Response:
        step = convert.step_message(PlanStep(instruction, "until_clear"))
        response = self._verify(canceled, moment=moment, step=step, goal=instruction)
        if not response.verdict.verdict:  # a final `failed` comes with a status too
            convert.status_from(response.status).check()
        return response
