"""The robot for people who watch it: on topics of their own, outside every bag, and at a bounded cost."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from vla_core.control.controller import Controller
from vla_core.scene import Scene
from vla_ros import convert, topics
from vla_ros.runtime.node_process import wall_timer
from vla_ros.visualization.scene_markers import outlines

TICK, IDLE = 0.04, 0.5  # s between looks at what is due, and at whether anyone has begun to watch
REFRESH = 1.0  # s after which a world that stands still is shown again, for a viewer that has just come
# The most of the node's time that goes to all viewers together.
POSES_SHARE, MARKERS_SHARE, CAMERAS_SHARE = 0.05, 0.05, 0.15


@dataclass
class ViewerFeed:
    makers: Mapping[Publisher, Callable[[], Any]]  # of one moment
    period: float  # s, at least
    share: float
    shown: tuple[int, ...] = ()
    shown_at: float = 0.0
    due_at: float = 0.0


class ViewerFeeds:
    def __init__(self, node: Node, controller: Controller, track: str) -> None:
        self._controller, self._track, self._logger = controller, track, node.get_logger()
        poses = {
            topics.VIEW_SCENE.publisher(node): lambda: convert.scene_message(self._header(), self._scene()),
            topics.VIEW_OBSERVATION.publisher(node): self._observation,
        }
        self._feeds = [
            ViewerFeed(poses, 0.0, POSES_SHARE),
            ViewerFeed({topics.VIEW_MARKERS.publisher(node): self._markers}, 0.1, MARKERS_SHARE),
        ]
        for name in (cameras := [camera.name for camera in controller.robot.spec.cameras]):
            makers = {topics.view_image(name).publisher(node): partial(self._image, name)}
            self._feeds.append(ViewerFeed(makers, 0.1, CAMERAS_SHARE / len(cameras)))
        self._ticks = wall_timer(node, TICK, self._tick)
        wall_timer(node, IDLE, lambda: self._ticks.is_canceled() and self._watched() and self._ticks.reset())

    def _watched(self) -> list[ViewerFeed]:
        return [feed for feed in self._feeds if any(each.get_subscription_count() for each in feed.makers)]

    def _tick(self) -> None:
        if not (feeds := self._watched()):
            self._ticks.cancel()
        controller, now = self._controller, time.monotonic()
        moment = controller.layouts, controller.episode, controller.step
        for feed in feeds:
            if now >= feed.due_at and (feed.shown != moment or now > feed.shown_at + REFRESH):
                self._show(feed, moment)
                if time.monotonic() - now > TICK / 4:  # the others can wait, and a step may not
                    return

    def _show(self, feed: ViewerFeed, moment: tuple[int, ...]) -> None:
        feed.shown_at = began = time.monotonic()
        try:
            for publisher, make in feed.makers.items():
                publisher.publish(make())
        except Exception as error:  # such as no OpenGL, which a run that asks for no frames does not need
            self._logger.warning(f"A viewer cannot be served: {error}", once=True)
            feed.due_at = time.monotonic() + 10 * REFRESH
        else:
            cost = time.monotonic() - began if feed.shown else 0.0  # the first also starts the renderer
            feed.due_at = began + max(feed.period, cost / feed.share)
        feed.shown = moment

    def _scene(self) -> Scene:
        return self._controller.robot.scene() if self._track == "state" else Scene(())

    def _observation(self) -> Any:
        c = self._controller
        return convert.observation_message(self._header(), c.state, c.episode, c.step, len(c.queue))

    def _markers(self) -> MarkerArray:
        return outlines(self._controller.robot, self._controller.state, self._scene())

    def _image(self, camera: str) -> Any:
        pixels = self._controller.robot.frame(camera).rgb
        return convert.image_message(self._header(convert.optical_frame(camera)), pixels)

    def _header(self, frame: str = convert.WORLD) -> Header:
        return Header(stamp=convert.stamp(self._controller.time), frame_id=frame)
