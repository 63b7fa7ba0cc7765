"""Serves `perceive`: one memory of the scene, which the skill, the planner and the verifier share."""

from queue import Empty, SimpleQueue
from threading import Lock

from rclpy.node import Node

from vla_core.status import Fault
from vla_interfaces.msg import Observation, Restart
from vla_interfaces.srv import Measure, Perceive
from vla_perception.naming.crop_detector import OwlDetector
from vla_perception.pipeline import PerceptionPipeline
from vla_perception.segmentation.depth_views import DepthView
from vla_ros import convert, topics
from vla_ros.clients import PATIENCE, BlockingServiceClient
from vla_ros.runtime.node_process import parameter, run_node, vocabulary_of
from vla_ros.runtime.restarts import RestartListener
from vla_ros.servers import serve_blocking
from vla_ros.spec_json import spec_from


class PerceptionNode(Node):
    def __init__(self) -> None:
        super().__init__("perception")
        self._masks = parameter(self, "masks", False, "Whether the simulator's masks name the objects.")
        python = parameter(self, "python", "", "The interpreter that runs the detector; empty for no detector.")
        self._detector = OwlDetector(python) if python else None
        self._vocabulary = vocabulary_of(self)
        self._measure, self._looking = BlockingServiceClient(self, Measure, "measure"), Lock()
        self._perceiver: PerceptionPipeline | None = None
        self._last: list[Observation] = []
        self._steps, self._felt, self._layout = SimpleQueue[Observation](), (0, 0), -1
        topics.OBSERVATION.subscribe(self, self._on_step)
        RestartListener.of(self).listen(self._on_restart)
        serve_blocking(self, Perceive, "perceive", self._perceive)

    def destroy_node(self) -> None:
        if self._detector:
            self._detector.close()
        super().destroy_node()

    def _on_restart(self, restart: Restart) -> None:
        if restart.node == "robot":  # with a new scene, whose layouts and steps count from the start again
            self._layout, self._last = -1, []

    def _on_step(self, observation: Observation) -> None:
        """A look must not know of steps that came after its frames, so during one they wait."""
        self._steps.put(observation)
        if self._looking.acquire(blocking=False):
            try:
                while not self._steps.empty():
                    self._feel(self._steps.get())
            finally:
                self._looking.release()

    def _feel(self, observation: Observation) -> None:
        self._felt = max(self._felt, (observation.episode, observation.step))
        if self._perceiver:
            self._perceiver.feel(convert.state_from(observation))

    def _perceive(self, request: Perceive.Request, response: Perceive.Response) -> None:
        with self._looking:
            measured = self._measure.checked(masks=self._masks, last=self._last)
            now, spec = measured.observation, spec_from(measured.robot_spec)
            if self._perceiver is None or measured.layout != self._layout:
                self._perceiver, self._layout = (
                    PerceptionPipeline(spec, self._detector, self._vocabulary),
                    measured.layout,
                )
                self._felt = now.episode, now.step
            try:
                while self._felt < (now.episode, now.step):
                    self._feel(self._steps.get(timeout=PATIENCE))
            except Empty:
                raise Fault("The robot's observations do not reach the perception node.") from None
            if measured.sights:
                views = zip((camera for camera in spec.cameras if camera.has_depth), measured.sights, strict=True)
                sights = [
                    DepthView(camera, convert.pose_from(view.pose), convert.seen_from(view)) for camera, view in views
                ]
                afresh = all(last.episode != now.episode for last in self._last)
                self._perceiver.see(convert.state_from(now), sights, afresh)
                self._last = [now]
            response.observation = now
            response.scene = convert.scene_message(now.header, self._perceiver.scene(request.about))


def main() -> None:
    run_node(PerceptionNode)


if __name__ == "__main__":
    main()
