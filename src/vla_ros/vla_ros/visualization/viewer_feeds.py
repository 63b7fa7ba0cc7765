"""Viewer feeds: the robot for people who watch it, on topics of their own, outside every bag, at a bounded cost."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from vla_core.control.controller import Controller
from vla_core.episode import EpisodeTracker
from vla_core.scene import Scene
from vla_interfaces import msg
from vla_ros import convert, topics
from vla_ros.robot.camera_worker import CameraWorker
from vla_ros.runtime.node_process import wall_timer
from vla_ros.visualization.scene_markers import scene_markers

FEED_TICK_S = 0.04  # between looks at what is due
SUBSCRIBER_POLL_S = 0.5  # between looks at whether anyone has begun to watch
REFRESH_PERIOD_S = 1.0  # at which a world that stands still is shown again, for a viewer that has just come
FEED_RETRY_S = 10.0  # after a feed has failed
SLOW_FEED_PERIOD_S = 0.1  # of markers and images
# The most of the node's time that goes to all viewers together.
POSES_TIME_SHARE = 0.05
MARKERS_TIME_SHARE = 0.05
CAMERAS_TIME_SHARE = 0.15


@dataclass
class ViewerFeed:
    """Topics that show one moment together, and when they may next be published."""

    builders: Mapping[Publisher, Callable[[], Any]]
    min_period_s: float
    time_share: float
    camera: str = ""  # whose frames it shows
    shown: tuple[int, ...] = ()  # the layout, episode and step
    shown_at: float = 0.0
    due_at: float = 0.0


class ViewerFeeds:
    """Publishes each `view/` topic while someone subscribes to it."""

    def __init__(
        self, node: Node, controller: Controller, tracker: EpisodeTracker, track: str, camera_worker: CameraWorker
    ) -> None:
        self._camera_worker = camera_worker
        self._controller = controller
        self._tracker = tracker
        self._track = track
        self._logger = node.get_logger()
        poses = {
            topics.VIEW_SCENE.publisher(node): lambda: convert.scene_message(self._header(), self._scene()),
            topics.VIEW_OBSERVATION.publisher(node): self._observation,
        }
        markers = {topics.VIEW_MARKERS.publisher(node): self._markers}
        self._feeds = [
            ViewerFeed(poses, 0.0, POSES_TIME_SHARE),
            ViewerFeed(markers, SLOW_FEED_PERIOD_S, MARKERS_TIME_SHARE),
        ]
        cameras = controller.robot.spec.cameras
        for camera in cameras:
            image = {topics.view_image(camera.name).publisher(node): partial(self._image, camera.name)}
            self._feeds.append(ViewerFeed(image, SLOW_FEED_PERIOD_S, CAMERAS_TIME_SHARE / len(cameras), camera.name))
        self._timer = wall_timer(node, FEED_TICK_S, self._tick)
        wall_timer(node, SUBSCRIBER_POLL_S, self._resume_if_watched)

    def _watched(self) -> list[ViewerFeed]:
        return [feed for feed in self._feeds if any(each.get_subscription_count() for each in feed.builders)]

    def _resume_if_watched(self) -> None:
        if self._timer.is_canceled() and self._watched():
            self._timer.reset()

    def _tick(self) -> None:
        feeds = self._watched()
        if not feeds:
            self._timer.cancel()
        now = time.monotonic()
        clock = self._controller.clock
        moment = (self._tracker.layouts, clock.episode, clock.step)
        for feed in feeds:
            if now >= feed.due_at and (feed.shown != moment or now > feed.shown_at + REFRESH_PERIOD_S):
                if feed.camera:
                    self._camera_worker.offer(topics.view_image(feed.camera), partial(self._show, feed, moment))
                else:
                    self._show(feed, moment)
                if time.monotonic() - now > FEED_TICK_S / 4:  # the others can wait, and a step may not
                    return

    def _show(self, feed: ViewerFeed, moment: tuple[int, ...]) -> None:
        feed.shown_at = began = time.monotonic()
        try:
            for publisher, build in feed.builders.items():
                publisher.publish(build())
        except Exception as error:  # such as no OpenGL, which a run that asks for no frames does not need
            self._logger.warning(f"A viewer cannot be served: {error}", once=True)
            feed.due_at = time.monotonic() + FEED_RETRY_S
        else:
            cost_s = time.monotonic() - began if feed.shown else 0.0  # the first also starts the renderer
            feed.due_at = began + max(feed.min_period_s, cost_s / feed.time_share)
        feed.shown = moment

    def _scene(self) -> Scene:
        return self._controller.robot.scene() if self._track == "state" else Scene(())

    def _observation(self) -> msg.Observation:
        clock = self._controller.clock
        queued = len(self._controller.commands.chunk)
        return convert.observation_message(self._header(), self._controller.state, clock.episode, clock.step, queued)

    def _markers(self) -> MarkerArray:
        return scene_markers(self._controller.robot, self._controller.state, self._scene())

    def _image(self, camera: str) -> Image:
        return convert.frame_message(self._header(convert.optical_frame(camera)), self._controller.robot.frame(camera))

    def _header(self, frame: str = convert.WORLD_FRAME) -> Header:
        return Header(stamp=convert.stamp(self._controller.stamp_s), frame_id=frame)
