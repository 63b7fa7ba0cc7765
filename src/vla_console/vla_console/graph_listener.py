"""Follows a graph for the pages. It only subscribes, and to nothing that the robot would then put in a bag."""

import base64
from collections.abc import Callable
from dataclasses import asdict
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
from vla_ros import convert, topics
from vla_ros.mission_progress import MissionProgress
from vla_ros.runtime.node_process import status_of, wall_timer
from vla_ros.spec_json import spec_from

WATCH = 0.25  # s
LONG_EDGE = 640  # pixels
MAX_SUGGESTIONS = 8


class GraphListener:
    def __init__(self, node: Node, bulletin: StateCache) -> None:
        self.progress = MissionProgress()
        self._node, self._bulletin = node, bulletin
        self._spec: RobotSpec | None = None
        self._scene, self._perceived = Scene(()), Scene(())
        self._bodies: list[scene_geometry.Solids] = []
        self._costly: dict[topics.Topic, Subscription] = {}
        self._servers = 0
        self._tell(self.progress)
        self._events = topics.MISSION_EVENTS.subscribe(node, _guarded(self._on_event), past=True)
        self._robot = topics.ROBOT_SPEC.subscribe(node, _guarded(self._on_spec))
        for topic, hear in {
            topics.STOPPED: lambda stopped: bulletin.post(stopped=stopped.data),
            topics.VOCABULARY: self._on_vocabulary,
            topics.EPISODE_START: self._on_episode,
            topics.PERCEIVED_SCENE: lambda scene: setattr(self, "_perceived", convert.scene_from(scene)),
        }.items():
            topic.subscribe(node, _guarded(hear))
        wall_timer(node, WATCH, self._watch)

    def _watch(self) -> None:
        missions, robot = self._events.get_publisher_count() > 0, self._robot.get_publisher_count() > 0
        self._bulletin.post(present={"missions": missions, "robot": robot})
        if not missions:
            self._lose_mission()
        wanted = self._wanted() if self._bulletin.looked_at else {}
        for topic in self._costly.keys() - wanted.keys():
            self._node.destroy_subscription(self._costly.pop(topic))
        for topic in wanted.keys() - self._costly.keys():
            self._costly[topic] = topic.subscribe(self._node, _guarded(wanted[topic]))

    def _wanted(self) -> dict[topics.Topic, Callable[[Any], None]]:
        """What is made only while someone listens."""
        cameras = [camera.name for camera in self._spec.cameras] if self._spec else []
        return {
            topics.VIEW_SCENE: lambda scene: setattr(self, "_scene", convert.scene_from(scene)),
            topics.VIEW_OBSERVATION: self._on_observation,
            topics.MARKERS: lambda markers: self._bulletin.post(sketch=scene_geometry.sketch(markers)),
            **{topics.view_image(name): partial(self._on_image, name) for name in cameras},
        }

    def _on_spec(self, message: Any) -> None:
        self._spec = spec = spec_from(message.data)
        cameras = [camera.name for camera in spec.cameras]
        self._bulletin.post(robot={"name": spec.name, "cameras": cameras, "outlook": scene_geometry.outlook(spec)})

    def _on_vocabulary(self, message: Any) -> None:
        """Each mission server tells it once, as it starts."""
        self._servers += 1
        if self._servers > 1:
            self._lose_mission()
        tasks = yaml.safe_load(message.data)["tasks"]
        entries = [task["instruction"] for task in tasks] if isinstance(tasks, list) else []
        self._bulletin.post(vocabulary=entries[:MAX_SUGGESTIONS])

    def _on_episode(self, start: Any) -> None:
        self._bulletin.post(episode={"id": start.id, "instruction": start.instruction}, sketch=[])

    def _on_event(self, event: Any) -> None:
        self._tell(self.progress.after(event))
        if event.kind in (event.STEP_ENDED, event.FINISHED):
            self._bulletin.post(sketch=[])

    def _lose_mission(self) -> None:
        if self.progress.running:
            self._tell(self.progress.ended("error", "The mission server went away in mid-mission."))

    def _tell(self, progress: MissionProgress) -> None:
        self.progress = progress
        self._bulletin.post(mission=asdict(progress))

    def _on_observation(self, observation: Any) -> None:
        if not (spec := self._spec):
            return
        state, true = convert.state_from(observation), bool(self._scene.objects)
        things = scene_geometry.objects(self._scene if true else self._perceived, on_desk=true and spec.name == "desk")
        bodies = [*scene_geometry.arm(spec, state), *things]
        before, self._bodies = self._bodies, [solids for solids, _ in bodies]
        moment = {
            "poses": [scene_geometry.rows(pose) for _, pose in bodies],
            "time": round(convert.seconds(observation.header.stamp), 1),
            "perceived": not true,
        }
        self._bulletin.post(moment=moment, **({"bodies": self._bodies} if self._bodies != before else {}))

    def _on_image(self, camera: str, image: Any) -> None:
        jpeg = base64.b64encode(to_jpeg(convert.pixels_from(image), LONG_EDGE)).decode()
        self._bulletin.post(**{f"camera/{camera}": jpeg})


def _guarded(hear: Callable[[Any], None]) -> Callable[[Any], None]:
    """The thread that spins the node also brings the replies to a stop, so no message may end it."""

    def callback(message: Any) -> None:
        try:
            hear(message)
        except Exception as error:
            status_of(error)

    return callback
