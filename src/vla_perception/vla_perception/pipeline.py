"""The perception pipeline: from depth views and words to a scene like the simulator's own."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from vla_core.robot import Masks, RobotState
from vla_core.scene import Scene, SceneObject
from vla_core.spec import RobotSpec
from vla_perception.naming.colours import COLOUR_NAMES
from vla_perception.naming.labelling import TrackLabeller
from vla_perception.naming.queries import queries_in
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.instances import InstanceFinder
from vla_perception.tracking.load_tracking import MAX_LOAD_DIAGONAL_M
from vla_perception.tracking.tracker import Tracker
from vla_perception.tracking.tracks import ObjectTrack

UNKNOWN_LABEL = "unknown object"  # an obstacle, which nothing may move
MAX_RECENT_SENTENCES = 16
MIN_COLOUR_SHARE = 0.3  # of an object's points, for it to be of that colour


class PerceptionPipeline:
    """Tracks and labels the objects of one layout.

    Masks carry their own names. With neither masks nor a detector, every object is an obstacle.
    """

    def __init__(
        self,
        spec: RobotSpec,
        label_tracks: TrackLabeller | None = None,
        vocabulary: Sequence[str] = (),
        find_instances: InstanceFinder | None = None,
    ) -> None:
        self._tracker = Tracker(spec, find_instances)
        self._label_tracks = label_tracks
        self._vocabulary = tuple(vocabulary)
        self._recent_sentences = deque[str](maxlen=MAX_RECENT_SENTENCES)
        self._name_counts = Counter[str]()
        self._objects: dict[ObjectTrack, SceneObject] = {}
        self._masks: Masks | None = None  # of the main camera, at the last update

    def update_gripper(self, state: RobotState) -> None:
        """Called for every step of the robot."""
        self._tracker.update_gripper(state)

    def update(self, state: RobotState, views: Sequence[DepthView], forget_missing: bool = False) -> None:
        """`forget_missing` is for a new mission, before which a person may have taken things away."""
        self._objects = self._tracker.update(state, views, forget_missing)
        image = views[0].image
        self._masks = image if isinstance(image, Masks) else None
        if self._masks:
            for track in self._objects:
                track.name = self._masks.names[track.mask_id]
                track.label = self._masks.labels[track.mask_id]

    def scene(self, about: str = "") -> Scene:
        """As last seen, with labels for what the vocabulary, the sentence `about` and the last few such speak of."""
        table = self._tracker.table_object()
        if self._masks:
            mask_id = self._tracker.table.mask_id
            name = self._masks.names[mask_id] or table.name
            label = self._masks.labels[mask_id] or table.label
            table = replace(table, name=name, label=label)
        else:
            if about not in self._recent_sentences:
                self._recent_sentences.append(about)
            self._label(list(self._objects), about)
        return Scene((table, *(_labelled(item, track) for track, item in self._objects.items())))

    def _label(self, tracks: Sequence[ObjectTrack], about: str) -> None:
        """A name, once given, stays."""
        queries = queries_in([about, *self._vocabulary, *self._recent_sentences])
        kinds = self._label_tracks(tracks, queries) if self._label_tracks else {}
        for track in tracks:
            kind = kinds.get(track, "")
            track.label = kind
            if not track.name:
                stem = (kind or "object").replace(" ", "_")
                self._name_counts[stem] += 1
                track.name = f"{stem}_{self._name_counts[stem]}"


def _labelled(item: SceneObject, track: ObjectTrack) -> SceneObject:
    movable = bool(track.label) and track.diagonal < MAX_LOAD_DIAGONAL_M
    shares = sorted(zip(track.histogram, COLOUR_NAMES, strict=True), reverse=True)
    colours = tuple(colour for share, colour in shares if share > MIN_COLOUR_SHARE)
    return replace(item, name=track.name, label=track.label or UNKNOWN_LABEL, movable=movable, colours=colours)
