"""Plan review over ROS: the picture and the objects that a person is shown, their answer, and their corrections."""

import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from vla_core.cancellation import Cancellation
from vla_core.config.spelling import did_you_mean
from vla_core.images import to_png
from vla_core.mission import PlanStep
from vla_core.scene import Scene, SceneObject
from vla_core.status import Code, Ended, Failed, Refused
from vla_interfaces.srv import Relabel
from vla_perception.fixed_places import PLACE_NAME_PREFIX
from vla_perception.user_labels import MAX_LABEL_CHARACTERS, normalise_label
from vla_planner.plan_picture import plan_picture
from vla_ros import convert, topics
from vla_ros.clients import BlockingServiceClient
from vla_ros.operator_prompts import OperatorPrompts, PromptWithdrawn
from vla_ros.remote_robot import ObservationClient

NO_OBJECTS = Scene(())


class LabelCorrected(Exception):
    """A person answered a plan with a correction, so the goal must be planned again."""


class PlanReview:
    """The mission server's side of approval. It outlasts a mission, so labels can also be corrected between two."""

    def __init__(self, node: Node, observer: ObservationClient) -> None:
        self.prompts = OperatorPrompts()
        self._observer = observer
        self._relabel = BlockingServiceClient(node, Relabel, "relabel") if observer.perceive else None
        self._pictures = topics.REVIEW_PICTURE.publisher(node)
        self._objects = topics.REVIEW_OBJECTS.publisher(node)
        self._plan_id = ""  # of what was last shown
        self._correctable = NO_OBJECTS
        self._correcting = threading.Lock()
        self._last_correction = ""
        self._may_plan_again = False
        self._corrected: set[str] = set()  # the names of the objects whose labels a person has set or removed

    @property
    def has_viewer(self) -> bool:
        """Whether anyone would see the objects, and could correct them."""
        return self._relabel is not None and self._pictures.get_subscription_count() > 0

    def show(
        self, plan_id: str, steps: Mapping[int, PlanStep], scene: Scene | None = None, marked: Collection[str] = ()
    ) -> np.ndarray | None:
        """Publishes the picture, and returns it if the robot has a camera. `scene` is the one that the planner saw."""
        if scene is None:
            with suppress(Refused):  # a learned policy on the vision track runs without perception
                scene = self._observer.view(scene=True, cameras=())[0].scene
        picture = self._draw(scene, steps, marked)
        perceived = scene.objects if scene and self._relabel else ()
        self._correctable = Scene(tuple(filter(_is_correctable, perceived)))
        self._plan_id = plan_id
        header = Header(stamp=self._observer.stamp, frame_id=plan_id)
        self._objects.publish(convert.scene_message(header, self._correctable))
        png = b"" if picture is None else to_png(picture)
        self._pictures.publish(CompressedImage(header=header, format="png", data=png))
        return picture

    def wait(self, plan_id: str, ask: Callable[[], None], canceled: Cancellation, may_plan_again: bool) -> bool:
        """Whether the plan was approved. Raises `LabelCorrected` once a correction has reached perception."""
        self._may_plan_again = may_plan_again
        try:
            return self.prompts.wait(plan_id, ask, canceled)
        except PromptWithdrawn:
            with self._correcting:
                raise LabelCorrected(self._last_correction) from None

    def correct(self, name: str, label: str, in_mission: bool) -> None:
        """In a mission, the plan is withdrawn before the label changes, so that it can no longer be approved."""
        if self._relabel is None:
            raise Refused("No labels come from cameras here. They do with --track vision.")
        try:
            label = normalise_label(label) if label.strip() else ""
        except ValueError as problem:
            raise Refused(f"{problem}.") from None
        with self._correcting:
            if not in_mission:
                self._relabel.checked(name=name, label=label)
                self._corrected.add(name)
                self.show(self._plan_id, {})
                return
            if name not in (known := self._correctable.names):
                raise Refused(f"There is no object '{name[:MAX_LABEL_CHARACTERS]}'.{did_you_mean(name, known)}")
            if not (self._may_plan_again and self.prompts.withdraw()):
                raise Ended("A label can be corrected before a mission's first step, or after its end.", Code.BUSY)
            self._last_correction = f"{name} could not be corrected."
            try:
                self._relabel.checked(name=name, label=label)
            except Ended as ended:  # not `Refused`, which tells the caller that the plan still waits
                raise Ended(str(ended), Code.FAILED) from None
            self._corrected.add(name)
            self._last_correction = f"{name} is now labelled '{label}'." if label else f"{name} has no label now."

    def label_for_planner(self, name: str, label: str) -> str:
        """Has perception take the planner's label, and returns it as taken. A person's correction stands."""
        if self._relabel is None or name in self._corrected:
            raise Failed(f"The planner may not change the label of {name}, which a person or the simulator gave.")
        try:
            label = normalise_label(label)
            self._relabel.checked(name=name, label=label)
        except (ValueError, Refused) as problem:
            raise Failed(f"The planner could not name {name}: {problem}") from None
        return label

    def _draw(self, scene: Scene | None, steps: Mapping[int, PlanStep], marked: Collection[str]) -> np.ndarray | None:
        """Through the first camera with depth, since only those have a known pose; else with no outlines."""
        if scene and (picture := self._observer.picture()):
            return plan_picture(
                picture.rgb, picture.intrinsics, picture.pose, scene, steps, self._relabel is not None, marked
            )
        view, _ = self._observer.view(cameras=["main"])
        return next(iter(view.frames.values()), None)


def _is_correctable(item: SceneObject) -> bool:
    """The table, a part such as a drawer, and a declared place do not get their labels from the namer."""
    return not (item.is_furniture or item.parent or item.name.startswith(PLACE_NAME_PREFIX))
