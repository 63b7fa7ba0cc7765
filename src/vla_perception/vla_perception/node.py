"""The perception node. It serves `perceive` from one tracked scene, which the skill, planner and verifier share."""

import os
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock

from rclpy.node import Node

from vla_core.language.reading.reader_model import MODELS_PYTHON_VARIABLE
from vla_core.spec import RobotSpec
from vla_core.status import Fault, Refused
from vla_interfaces.msg import Observation, Restart
from vla_interfaces.srv import Measure, Perceive, Relabel
from vla_perception.fixed_places import FixedPlace, place_objects
from vla_perception.models import PerceptionModels
from vla_perception.pipeline import FIRST_LOOK_HEIGHT_PX, LATER_LOOK_HEIGHT_PX, PerceptionPipeline
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.user_labels import normalise_label
from vla_ros import convert, topics
from vla_ros.clients import CALL_TIMEOUT_S, BlockingServiceClient
from vla_ros.detections import DETECTIONS, detections_message
from vla_ros.runtime.node_process import parameter, run_node, vocabulary_of
from vla_ros.runtime.restarts import RestartListener
from vla_ros.servers import serve_blocking
from vla_ros.spec_json import spec_from

NO_LAYOUT = -1


class PerceptionNode(Node):
    """Feeds a pipeline with every step of the robot, and with depth images whenever the scene is asked for."""

    def __init__(self) -> None:
        super().__init__("perception")
        self._use_masks = parameter(self, "masks", False, "Whether the simulator's masks name the objects.")
        self._models = _load_models(self)
        places = parameter(self, "places", [], "The fixed places, as in the cell's file.")
        self._places = [FixedPlace.parse(place, "The parameter places") for place in places]
        self._vocabulary = vocabulary_of(self)
        self._measure = BlockingServiceClient(self, Measure, "measure")
        self._pipeline: PerceptionPipeline | None = None
        self._pipeline_lock = Lock()
        self._layout = NO_LAYOUT  # that the pipeline tracks
        self._last_imaged: list[Observation] = []  # the observation that went with the last images, if there is one
        self._queued_steps = SimpleQueue[Observation]()
        self._processed_step = (0, 0)  # the episode and the step
        self._detections = DETECTIONS.publisher(self)
        topics.OBSERVATION.subscribe(self, self._on_step)
        RestartListener.of(self).listen(self._on_restart)
        serve_blocking(self, Perceive, "perceive", self._perceive)
        serve_blocking(self, Relabel, "relabel", self._relabel)

    def destroy_node(self) -> None:
        if self._models:
            self._models.close()
        super().destroy_node()

    def _on_restart(self, restart: Restart) -> None:
        if restart.node == "robot":  # with a new scene, whose layouts and steps count from the start again
            self._layout = NO_LAYOUT
            self._last_imaged = []

    def _on_step(self, observation: Observation) -> None:
        """Steps are queued while images are processed, so that the tracker is never ahead of its images."""
        self._queued_steps.put(observation)
        if self._pipeline_lock.acquire(blocking=False):
            try:
                while not self._queued_steps.empty():
                    self._process_step(self._queued_steps.get())
            finally:
                self._pipeline_lock.release()

    def _process_step(self, observation: Observation) -> None:
        self._processed_step = max(self._processed_step, (observation.episode, observation.step))
        if self._pipeline:
            self._pipeline.update_gripper(convert.state_from(observation))

    def _process_steps_until(self, observation: Observation) -> None:
        try:
            while self._processed_step < (observation.episode, observation.step):
                self._process_step(self._queued_steps.get(timeout=CALL_TIMEOUT_S))
        except Empty:
            raise Fault("The robot's observations do not reach the perception node.") from None

    def _perceive(self, request: Perceive.Request, response: Perceive.Response) -> None:
        with self._pipeline_lock:
            measured = self._measure_views()
            observation = measured.observation
            spec = spec_from(measured.robot_spec)
            if self._pipeline is None or measured.layout != self._layout:
                self._pipeline = self._new_pipeline(spec)
                self._layout = measured.layout
                self._processed_step = (observation.episode, observation.step)
            self._process_steps_until(observation)
            if measured.sights:
                new_episode = all(last.episode != observation.episode for last in self._last_imaged)
                views = _depth_views(spec, measured)
                self._pipeline.update(convert.state_from(observation), views, forget_missing=new_episode)
                self._last_imaged = [observation]
            response.observation = observation
            scene = self._pipeline.scene(request.about, request.only_now)
            response.scene = convert.scene_message(observation.header, scene)
            self._detections.publish(detections_message(observation.header, scene))

    def _measure_views(self) -> Measure.Response:
        """A new layout, or a new episode, is measured again in more detail."""
        measure = partial(self._measure.checked, masks=self._use_masks)
        measured: Measure.Response = measure(last=self._last_imaged, min_height=LATER_LOOK_HEIGHT_PX)
        is_known = any(last.episode == measured.observation.episode for last in self._last_imaged)
        if self._models and not (is_known and measured.layout == self._layout):
            measured = measure(min_height=FIRST_LOOK_HEIGHT_PX)
        return measured

    def _new_pipeline(self, spec: RobotSpec) -> PerceptionPipeline:
        places = place_objects(self._places, spec.table or 0.0)
        if self._models is None:
            return PerceptionPipeline(spec, places=places)
        models = self._models
        return PerceptionPipeline(spec, models.new_labeller(), self._vocabulary, models.find_instances, places)

    def _relabel(self, request: Relabel.Request, response: Relabel.Response) -> None:
        try:
            label = normalise_label(request.label) if request.label.strip() else ""
        except ValueError as problem:
            raise Refused(f"{problem}.") from None
        with self._pipeline_lock:
            if self._pipeline is None:
                raise Refused("Nothing has been perceived yet, so there is no label to correct.")
            self._pipeline.relabel(request.name, label)


def _load_models(node: Node) -> PerceptionModels | None:
    installed = os.environ.get(MODELS_PYTHON_VARIABLE, "")
    python = parameter(node, "python", installed, "The interpreter that runs the models; empty to name nothing.")
    segmenter = parameter(node, "segmenter", "", "The segmenter, as PLUGIN or PLUGIN:MODEL; empty for the default.")
    namer = parameter(node, "namer", "", "The namer, as PLUGIN or PLUGIN:MODEL; empty for the default.")
    objects = parameter(node, "objects", "", "A folder of photos that teach objects.")
    if not python:
        return None
    models = PerceptionModels(python, segmenter, namer, objects)
    models.wait_until_loaded()
    return models


def _depth_views(spec: RobotSpec, measured: Measure.Response) -> list[DepthView]:
    cameras = [camera for camera in spec.cameras if camera.has_depth]
    return [
        DepthView(
            camera.with_height(message.depth.height), convert.pose_from(message.pose), convert.frame_from(message)
        )
        for camera, message in zip(cameras, measured.sights, strict=True)
    ]


def main() -> None:
    run_node(PerceptionNode)


if __name__ == "__main__":
    main()
