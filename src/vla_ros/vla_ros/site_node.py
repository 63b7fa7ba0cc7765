"""The site node: hosts a place that question answering explores."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from vla_core import plugins
from vla_core.sites import SITE_CAMERA, Pose2D, Site, Visit, site_camera
from vla_core.status import Refused
from vla_interfaces.srv import EnterSite, SiteScores, Walk
from vla_ros import convert, topics
from vla_ros.runtime.node_process import parameter, run_node
from vla_ros.servers import serve

MAX_COORDINATE = 1e6  # m or rad


class SiteNode(Node):
    """Serves `enter_site`, `walk` and `site_scores`, and publishes each view while someone listens."""

    def __init__(self) -> None:
        super().__init__("site")
        self._sites: dict[str, Site] = {}
        self._entered: Site | None = None
        feeds = (
            topics.image(SITE_CAMERA.name),
            topics.depth(SITE_CAMERA.name),
            topics.camera_info(SITE_CAMERA.name),
            topics.TF,
        )
        self._feeds = [topic.publisher(self) for topic in feeds]
        if scene := parameter(self, "scene", "", "The scene to enter at the start; empty for none."):
            site = parameter(self, "site", "house", "The site plug-in that loads that scene.")
            self._enter(EnterSite.Request(site=site, scene=scene), None)
        serve(self, EnterSite, "enter_site", self._enter)
        serve(self, Walk, "walk", self._walk)
        serve(self, SiteScores, "site_scores", self._scores)

    def destroy_node(self) -> None:
        for site in self._sites.values():
            site.close()
        super().destroy_node()

    def _enter(self, request: EnterSite.Request, _: object) -> None:
        if request.site not in self._sites:
            self._sites[request.site] = plugins.load("site", request.site)()
        self._entered = None
        site = self._sites[request.site]
        site_camera(request.camera)  # refuses an unknown one
        site.enter(Visit(request.site, request.scene, tuple(request.start), tuple(request.goal), request.camera))
        self._camera_name = request.camera
        self._entered = site
        self._walked = 0.0

    def _site(self) -> Site:
        if not self._entered:
            raise Refused("No scene has been entered. Call `enter_site`.")
        return self._entered

    def _walk(self, request: Walk.Request, response: Walk.Response) -> None:
        site = self._site()
        goal = Pose2D(request.x, request.y, request.yaw)
        if not np.all(np.abs(goal) < MAX_COORDINATE):
            raise Refused(f"Nobody can walk to {tuple(goal)}.")
        if not request.stay:
            self._walked += site.walk(goal)
        response.x, response.y, response.yaw = map(float, site.stand)
        response.area = site.area
        response.camera = self._camera_name
        camera = site_camera(self._camera_name)
        now = self.get_clock().now().to_msg()
        frame = convert.optical_frame(camera.name)
        header = Header(stamp=now, frame_id=frame)
        pose = camera.pose_at(site.stand)
        response.sight = sight = convert.depth_view_message(header, pose, site.frame())
        where = TFMessage(
            transforms=[convert.transform_message(Header(stamp=now, frame_id=convert.WORLD_FRAME), frame, pose)]
        )
        messages = sight.image, sight.depth, convert.camera_info_message(header, camera), where
        for feed, message in zip(self._feeds, messages, strict=True):
            if feed.get_subscription_count():
                feed.publish(message)

    def _scores(self, _: object, response: SiteScores.Response) -> None:
        scores = {**self._site().scores(), "path_length": self._walked}
        response.names, response.values = list(scores), list(scores.values())


def main() -> None:
    run_node(SiteNode)


if __name__ == "__main__":
    main()
