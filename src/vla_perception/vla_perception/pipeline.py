"""The perception pipeline: from depth views and words to a scene like the simulator's own."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from vla_core.lexicon import UNKNOWN_LABEL
from vla_core.robot import Masks, RobotState
from vla_core.scene import Scene, SceneObject
from vla_core.spec import RobotSpec
from vla_core.status import Refused
from vla_perception.articulation.furniture_tracker import FurnitureTracker
from vla_perception.naming.labelling import Labeller, NamingSubject
from vla_perception.naming.open_set import Label
from vla_perception.naming.queries import queries_in
from vla_perception.naming.vocabulary import Structure
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.instances import InstanceFinder
from vla_perception.tracking.load_tracking import MAX_LOAD_DIAGONAL_M
from vla_perception.tracking.tracker import Tracker
from vla_perception.tracking.tracks import ObjectTrack

MAX_RECENT_SENTENCES = 16
# Cameras that can are asked for more rows at the first look, whose crops name the objects.
FIRST_LOOK_HEIGHT_PX = 960
LATER_LOOK_HEIGHT_PX = 480


class PerceptionPipeline:
    """Tracks and labels the objects of one layout. `places` are fixed objects that a user has declared.

    Masks carry their own names. With neither masks nor a labeller, every object is an obstacle.
    """

    def __init__(
        self,
        spec: RobotSpec,
        labeller: Labeller | None = None,
        vocabulary: Sequence[str] = (),
        find_instances: InstanceFinder | None = None,
        places: Sequence[SceneObject] = (),
    ) -> None:
        self._tracker = Tracker(spec, find_instances)
        self._tracker.fixtures = tuple(places)
        self._furniture = FurnitureTracker(self._tracker)
        self._labeller = labeller
        self._vocabulary = tuple(vocabulary)
        self._places = tuple(places)
        self._recent_sentences = deque[str](maxlen=MAX_RECENT_SENTENCES)
        self._name_counts = Counter[str]()
        self._objects: dict[ObjectTrack, SceneObject] = {}
        self._colours: dict[ObjectTrack, tuple[str, ...]] = {}
        self._corrections: dict[ObjectTrack, str] = {}
        self._named: dict[ObjectTrack, Label] = {}  # by the namer
        self._masks: Masks | None = None  # of the main camera, at the last update

    def update_gripper(self, state: RobotState) -> None:
        """Called for every step of the robot."""
        self._tracker.update_gripper(state)

    def update(self, state: RobotState, views: Sequence[DepthView], forget_missing: bool = False) -> None:
        """`forget_missing` is for a new mission, before which a person may have taken things away."""
        self._objects = self._tracker.update(state, views, forget_missing) | self._furniture.bodies
        image = views[0].image
        self._masks = image if isinstance(image, Masks) else None

    def relabel(self, name: str, label: str) -> None:
        """A user's correction, which overrules the namer. With no label, the object is an obstacle."""
        track = next((track for track in self._objects if track.name == name), None)
        if track is None:
            names = ", ".join(sorted(track.name for track in self._objects))
            raise Refused(f"No object whose label can be changed is named '{name}'. There are: {names}.")
        self._corrections[track] = "" if label == UNKNOWN_LABEL else label

    def scene(self, about: str = "", only_now: bool = False) -> Scene:
        """As last seen, with labels for what the vocabulary, the sentence `about` and the last few such speak of.

        With `only_now`, as for a question, the sentence is forgotten, and so cannot change what a later goal moves.
        """
        table = self._tracker.table_object()
        if self._masks:
            self._label_by_masks(self._masks)
            mask_id = self._tracker.table.mask_id
            name = self._masks.names[mask_id] or table.name
            label = self._masks.labels[mask_id] or table.label
            table = replace(table, name=name, label=label)
        else:
            if not (only_now or about in self._recent_sentences):
                self._recent_sentences.append(about)
            self._label_by_crops(about)
        objects = map(self._scene_object, self._objects)
        return Scene((table, *self._places, *objects, *self._furniture.parts()))

    def _label_by_masks(self, masks: Masks) -> None:
        for track in self._objects:
            track.name = masks.names[track.mask_id]
            track.label = self._corrections.get(track, masks.labels[track.mask_id])
            self._colours[track] = masks.colours[track.mask_id] if masks.colours else ()

    def _label_by_crops(self, about: str) -> None:
        """A name, once given, stays. A place that a user has declared is not looked for."""
        declared = [place.label for place in self._places]
        queries = queries_in([about, *self._recent_sentences], self._vocabulary, declared)
        tracks = [track for track in self._objects if track not in self._corrections]
        subjects = [NamingSubject(track, track.crops, track.item.extents, self._structure(track)) for track in tracks]
        labels = self._labeller(subjects, queries) if self._labeller else [Label()] * len(tracks)
        self._named = dict(zip(tracks, labels, strict=True))
        by_track = {track: label.phrase for track, label in self._named.items()} | self._corrections
        for track in self._objects:
            if track.crops and not (track.label and track in self._colours):
                self._colours[track] = track.crops[min(track.crops)].colours
            is_kept = track.was_grasped and track not in self._corrections  # what has been moved gets no new crops
            track.label = by_track[track] or (track.label if is_kept else "")
            if not track.name:
                stem = (track.label or "object").replace(" ", "_")
                self._name_counts[stem] += 1
                track.name = f"{stem}_{self._name_counts[stem]}"

    def _structure(self, track: ObjectTrack) -> Structure:
        if track in self._furniture.bodies:
            return "jointed"
        if track.hollow:
            return "open"
        return "slender" if track.is_slender else ""

    def _scene_object(self, track: ObjectTrack) -> SceneObject:
        is_loose = track.diagonal < MAX_LOAD_DIAGONAL_M and track not in self._furniture.bodies
        doubts = self._named.get(track, Label())
        return replace(
            self._objects[track],
            name=track.name,
            label=track.label or UNKNOWN_LABEL,
            movable=bool(track.label) and is_loose,
            colours=self._colours.get(track, ()),
            confidence=doubts.confidence,
            other_labels=doubts.runners_up,
        )
