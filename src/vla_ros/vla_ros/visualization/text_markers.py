"""Lines of text as markers for RViz, such as a plan and its verdicts."""

import textwrap
from collections.abc import Iterator

from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Pose, Vector3
from vla_interfaces.msg import MissionEvent
from vla_ros import convert, topics
from vla_ros.mission_progress import MissionProgress

Colour = tuple[float, float, float]

WHITE = (0.95, 0.95, 0.95)
GREY = (0.6, 0.6, 0.6)
BLUE = (0.4, 0.7, 1.0)
GREEN = (0.3, 0.85, 0.5)
AMBER = (0.95, 0.7, 0.3)
RED = (1.0, 0.4, 0.4)
STATE_COLOURS = {
    "waiting": GREY,
    "running": BLUE,
    "completed": GREEN,
    "already_met": GREEN,
    "no_action": AMBER,
    "stopped": AMBER,
}
MAX_STEPS_SHOWN = 8
MAX_LINE_LENGTH = 90


class TextMarkers:
    """Shows the running mission's plan and verdicts in RViz."""

    def __init__(self, node: Node) -> None:
        self._publisher = topics.VIEW_PLAN.publisher(node)
        self._progress = MissionProgress()
        self._publisher.publish(caption_markers([("No mission yet.", GREY)]))

    def show(self, event: MissionEvent) -> None:
        before = self._progress
        self._progress = before.after(event)
        if self._progress != before:
            self._publisher.publish(caption_markers(list(_lines(self._progress))))


def caption_markers(lines: list[tuple[str, Colour]], foot: Vector3 = (0, 0, 0.7), height: float = 0.028) -> MarkerArray:
    """Stacked above the point `foot`, in letters `height` metres high."""
    header = Header(frame_id=convert.WORLD_FRAME)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, (text, (r, g, b)) in enumerate(lines):
        marker = Marker(header=header, ns="plan", id=number, type=Marker.TEXT_VIEW_FACING)
        marker.text = textwrap.shorten(text, MAX_LINE_LENGTH, placeholder="...")
        marker.color = ColorRGBA(r=r, g=g, b=b, a=1.0)
        marker.pose = convert.pose_message(Pose(foot).moved((0, 0, 1.3 * height * (len(lines) - number))))
        marker.scale.x, marker.scale.z = 0.4 * height, height  # RViz takes x for the width of a space
        markers.append(marker)
    return MarkerArray(markers=markers)


def _lines(progress: MissionProgress) -> Iterator[tuple[str, Colour]]:
    yield progress.goal or "Planning...", WHITE
    begun = sum(step.state != "waiting" for step in progress.steps.values())
    for number, step in list(progress.steps.items())[max(0, begun - MAX_STEPS_SHOWN + 2) :][:MAX_STEPS_SHOWN]:
        verdict = f" [{step.verdict}: {step.reason}]" if step.verdict else ""
        yield f"{number}. {step.instruction}{verdict}", STATE_COLOURS.get(step.state, RED)
    if question := progress.question:
        approval = question.kind == MissionEvent.AWAITING_APPROVAL
        yield f"Waiting for approval of {question.id}." if approval else question.text, AMBER
    if outcome := progress.outcome:
        yield f"{outcome.replace('_', ' ').capitalize()}: {progress.remark}", STATE_COLOURS.get(outcome, RED)
    elif progress.remark:
        yield progress.remark, GREY
