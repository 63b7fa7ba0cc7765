"""The graph listener: subscribes to a graph's topics for the pages. It avoids topics that would then be recorded."""

import base64
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import yaml
from rclpy.node import Node
from rclpy.subscription import Subscription

from vla_console import scene_geometry
from vla_console.state_cache import StateCache
from vla_core.images import to_jpeg
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_core.status import LATCHED_STOP
from vla_ros import convert, topics
from vla_ros.mission_progress import MissionProgress
from vla_ros.runtime.node_process import status_of, wall_timer
from vla_ros.spec_json import spec_from

GRAPH_POLL_PERIOD_S = 0.25
IMAGE_LONG_EDGE_PX = 640
MAX_SUGGESTIONS = 8
STOPPED_REMARK = "The stop was pressed."  # it stays true after a resume


class GraphListener:
    """Copies a graph's state into a `StateCache`. If `blind`, only the robot's own, which tells of no policy."""

    def __init__(self, node: Node, cache: StateCache, blind: bool = False) -> None:
        self._blind = blind
        self.progress = MissionProgress()
        self._node = node
        self._cache = cache
        self._spec: RobotSpec | None = None
        self._true_scene = Scene(())
        self._perceived_scene = Scene(())
        self._labels_seen: set[str] = set()
        self._bodies: list[scene_geometry.PageSolids] = []
        self._on_demand: dict[topics.Topic, Subscription] = {}
        self._mission_servers_seen = 0
        self._set_progress(self.progress)
        self._events: Subscription | None = None
        self._robot = topics.ROBOT_SPEC.subscribe(node, _catching_errors(self._on_spec))
        topics.STOPPED.subscribe(node, _catching_errors(self._on_stopped))
        topics.EPISODE_START.subscribe(node, _catching_errors(self._on_episode))
        if not blind:
            self._subscribe_to_missions(node)
        wall_timer(node, GRAPH_POLL_PERIOD_S, self._poll_graph)

    def close_question(self, question_id: str) -> None:
        """It has been answered. The mission's next event may be seconds away."""

        def close() -> None:
            if self.progress.question and self.progress.question.id == question_id:
                self._set_progress(replace(self.progress, question=None))

        self._node.executor.create_task(close)

    def forget_mission(self) -> None:
        """Its scene is gone."""

        def forget() -> None:
            if not self.progress.running:
                self._perceived_scene = Scene(())
                self._set_progress(MissionProgress())
                self._cache.post(episode=None, reply=None)

        self._node.executor.create_task(forget)

    def _subscribe_to_missions(self, node: Node) -> None:
        self._events = topics.MISSION_EVENTS.subscribe(node, _catching_errors(self._on_event), past=True)
        topics.VOCABULARY.subscribe(node, _catching_errors(self._on_vocabulary))
        topics.PERCEIVED_SCENE.subscribe(node, _catching_errors(self._on_perceived_scene))
        topics.REVIEW_PICTURE.subscribe(node, _catching_errors(self._on_review_picture))
        topics.REVIEW_OBJECTS.subscribe(node, _catching_errors(self._on_review_objects))

    def _poll_graph(self) -> None:
        has_mission_server = self._events is not None and self._events.get_publisher_count() > 0
        has_robot = self._robot.get_publisher_count() > 0
        self._cache.post(present={"missions": has_mission_server, "robot": has_robot})
        if not has_mission_server:
            self._end_lost_mission()
        wanted = self._on_demand_callbacks() if self._cache.has_viewer else {}
        for topic in self._on_demand.keys() - wanted.keys():
            self._node.destroy_subscription(self._on_demand.pop(topic))
        for topic in wanted.keys() - self._on_demand.keys():
            self._on_demand[topic] = topic.subscribe(self._node, _catching_errors(wanted[topic]))

    def _on_demand_callbacks(self) -> dict[topics.Topic, Callable[[Any], None]]:
        """The topics that are published only while they have a subscriber, because they are costly."""
        cameras = [camera.name for camera in self._spec.cameras] if self._spec else []
        return {
            topics.VIEW_SCENE: self._on_true_scene,
            topics.VIEW_OBSERVATION: self._on_observation,
            **({} if self._blind else {topics.MARKERS: self._on_markers}),
            **{topics.view_image(name): partial(self._on_image, name) for name in cameras},
        }

    def _on_stopped(self, stopped: Any) -> None:
        self._cache.post(stopped=stopped.data)

    def _on_true_scene(self, scene: Any) -> None:
        self._true_scene = convert.scene_from(scene)
        labels = {item.label for item in self._true_scene.objects}
        self._labels_seen |= labels
        self._cache.post(gone=sorted(self._labels_seen - labels))

    def _on_perceived_scene(self, scene: Any) -> None:
        self._perceived_scene = convert.scene_from(scene)

    def _on_review_picture(self, picture: Any) -> None:
        self._cache.post(picture={"plan_id": picture.header.frame_id, "png": base64.b64encode(picture.data).decode()})

    def _on_review_objects(self, scene: Any) -> None:
        items = [{"name": item.name, "label": item.label, "colours": list(item.colours)} for item in scene.objects]
        self._cache.post(objects={"plan_id": scene.header.frame_id, "items": items})

    def _on_markers(self, markers: Any) -> None:
        self._cache.post(sketch=scene_geometry.marker_vertices(markers))

    def _on_spec(self, message: Any) -> None:
        spec = spec_from(message.data)
        self._spec = spec
        cameras = [camera.name for camera in spec.cameras]
        viewpoint = scene_geometry.initial_viewpoint(spec)
        self._cache.post(robot={"name": spec.name, "cameras": cameras, "outlook": viewpoint})

    def _on_vocabulary(self, message: Any) -> None:
        """A mission server publishes this once, at its start, so a second message means a restart."""
        self._mission_servers_seen += 1
        if self._mission_servers_seen > 1:
            self._end_lost_mission()
        tasks = yaml.safe_load(message.data)["tasks"]
        entries = [task["instruction"] for task in tasks] if isinstance(tasks, list) else []
        self._cache.post(vocabulary=entries[:MAX_SUGGESTIONS])

    def _on_episode(self, start: Any) -> None:
        self._cache.post(episode={"id": start.id, "instruction": start.instruction}, sketch=[], reply=None)

    def _on_event(self, event: Any) -> None:
        self._set_progress(self.progress.after(event))
        if event.kind in (event.STEP_ENDED, event.FINISHED):
            self._cache.post(sketch=[])

    def _end_lost_mission(self) -> None:
        if self.progress.running:
            self._set_progress(self.progress.ended("error", "The mission server went away in mid-mission."))

    def _set_progress(self, progress: MissionProgress) -> None:
        self.progress = progress
        remark = progress.remark.replace(LATCHED_STOP.message, STOPPED_REMARK)
        self._cache.post(mission=asdict(replace(progress, remark=remark)))

    def _on_observation(self, observation: Any) -> None:
        spec = self._spec
        if not spec:
            return
        has_true_scene = bool(self._true_scene.objects)
        scene = self._true_scene if has_true_scene else self._perceived_scene
        bodies = [
            *scene_geometry.arm_bodies(spec, convert.state_from(observation)),
            *scene_geometry.object_bodies(scene, on_desk=has_true_scene and spec.name == "desk"),
        ]
        sections: dict[str, Any] = {
            "moment": {
                "poses": [scene_geometry.matrix_rows(pose) for _, pose in bodies],
                "time": round(observation.step * spec.action_space.period, 1),
                "perceived": not (has_true_scene or self._blind),
            }
        }
        solids = [solids for solids, _ in bodies]
        if solids != self._bodies:
            sections["bodies"] = solids
        self._bodies = solids
        self._cache.post(**sections)

    def _on_image(self, camera: str, image: Any) -> None:
        jpeg = base64.b64encode(to_jpeg(convert.pixels_from(image), IMAGE_LONG_EDGE_PX)).decode()
        self._cache.post(**{f"camera/{camera}": jpeg})


def _catching_errors(handle: Callable[[Any], None]) -> Callable[[Any], None]:
    """No message may end the thread that spins the node, because that thread also delivers the reply to a stop."""

    def callback(message: Any) -> None:
        try:
            handle(message)
        except Exception as error:
            status_of(error)

    return callback
