"""From cameras and words to a scene like the simulator's own."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from vla_core.robot import Masks, RobotState
from vla_core.scene import Scene
from vla_core.spec import RobotSpec
from vla_perception.naming import colours
from vla_perception.naming.labelling import Detector, kinds_of
from vla_perception.naming.queries import kinds_in
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.tracking.load_tracking import LARGEST
from vla_perception.tracking.tracker import Tracker
from vla_perception.tracking.tracks import ObjectTrack

UNKNOWN = "unknown object"  # an obstacle, which nothing may move
REMEMBERED = 16  # sentences
COLOURED = 0.3  # the share of an object that must have a colour, for it to be called by it


class PerceptionPipeline:
    """For one layout. Masks carry their own names; with neither them nor a detector, every object is an obstacle."""

    def __init__(self, spec: RobotSpec, detector: Detector | None, vocabulary: Sequence[str] = ()) -> None:
        self._tracker, self._detector, self._vocabulary = Tracker(spec), detector, tuple(vocabulary)
        self._numbers, self._asked = Counter[str](), deque[str](maxlen=REMEMBERED)
        self.feel = self._tracker.feel

    def see(self, state: RobotState, sights: Sequence[DepthView], afresh: bool = False) -> None:
        """`afresh` is for a new mission, before which a person may have taken things away."""
        self._found = self._tracker.look(state, sights, afresh)
        (owner, self._table), masks = self._tracker.table, sights[0].seen
        self._masked = isinstance(masks, Masks)
        if isinstance(masks, Masks):
            self._table = replace(self._table, name=masks.names[owner] or "table", label=masks.labels[owner] or "table")
            for track in self._found:
                track.name, track.label = masks.names[track.owner], masks.labels[track.owner]

    def scene(self, about: str = "") -> Scene:
        """As last seen. It names what the vocabulary, the sentence `about` and the last few such speak of."""
        if not self._masked:
            self._asked.extend({about} - {*self._asked})
            self._name(list(self._found), about)
        objects = (
            replace(
                item, name=track.name, label=track.label or UNKNOWN, movable=bool(track.label) and track.size < LARGEST
            )
            for track, item in self._found.items()
        )
        return Scene((self._table, *objects))

    def _name(self, tracks: Sequence[ObjectTrack], about: str) -> None:
        sought = kinds_in([about, *self._vocabulary, *self._asked])
        kinds = kinds_of(tracks, sought, self._detector) if self._detector else {}
        asked = [name for name in colours.NAMES if re.search(rf"\b{name}\b", about, re.IGNORECASE)]
        for track in tracks:
            kind = kinds.get(track, "")
            own = [name for name in asked if track.colours[colours.NAMES.index(name)] > COLOURED]
            track.label = " ".join([*own, kind]) if kind else ""
            if not track.name:
                stem = (kind or "object").replace(" ", "_")
                self._numbers[stem] += 1
                track.name = f"{stem}_{self._numbers[stem]}"
