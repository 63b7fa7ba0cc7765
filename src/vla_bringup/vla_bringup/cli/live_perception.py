"""Live perception for `vla perceive`: one look through a robot's cameras, by the node that a mission would ask."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from vla_bringup.cli.object_report import ObjectReport
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.geometry import vector3
from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.overlay import box_of, silhouette
from vla_core.phrases import matching
from vla_interfaces.srv import Measure, Perceive
from vla_perception.single_frame import FrameObject
from vla_perception.user_labels import LEADING_ARTICLE
from vla_ros import convert
from vla_ros.camera_pictures import PICTURE_HEIGHT_PX, first_picture
from vla_ros.clients import PERCEIVE_TIMEOUT_S, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph

OUT_OF_VIEW_BOX = (0, 0, 0, 0)


def perceive_live(builder: RobotGraphBuilder, phrases: Sequence[str]) -> ObjectReport:
    wordings = {phrase: f"the {LEADING_ARTICLE.sub('', phrase.casefold())}" for phrase in phrases}
    interrupted = catch_interrupts()
    with TemporaryDirectory() as logs, private_graph(builder.perception_graph(), Path(logs)) as graph:
        check = graph.supervisor.check
        perceive = BlockingServiceClient(graph.node, Perceive, "perceive", check, PERCEIVE_TIMEOUT_S)
        measure = BlockingServiceClient(graph.node, Measure, "measure", check)
        perceive.wait(interrupted, PERCEIVE_TIMEOUT_S)
        scene = convert.scene_from(perceive.checked(interrupted, about=", ".join(wordings.values())).scene)
        picture = first_picture(measure.checked(interrupted, min_height=PICTURE_HEIGHT_PX))
    assert picture  # perception has just used a camera with depth

    named = {phrase: {item.name for item in matching(scene, words)} for phrase, words in wordings.items()}
    objects = []
    _table, *items = scene.objects
    for item in items:
        mask = silhouette(item, picture.intrinsics, picture.pose, picture.rgb.shape)
        objects.append(
            FrameObject(
                label=max((phrase for phrase in phrases if item.name in named[phrase]), key=len, default=None),
                box=box_of(mask) or OUT_OF_VIEW_BOX,
                mask=mask,
                colours=item.colours,
                position=vector3(item.bounds.centre),
                size=vector3(item.bounds.size),
                best_guess="" if item.label == UNKNOWN_LABEL else item.label,
            )
        )
    return ObjectReport(picture.rgb, objects, [phrase for phrase in phrases if not named[phrase]])
