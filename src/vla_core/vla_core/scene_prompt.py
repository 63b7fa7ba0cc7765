"""The scene for a model's prompt: a picture with each object's id drawn on it, and a list of the objects."""

from collections.abc import Collection

import numpy as np

from vla_core.geometry import Array
from vla_core.images import CameraPicture, to_jpeg
from vla_core.lexicon import UNKNOWN_LABEL, known_colours
from vla_core.mission import View
from vla_core.overlay import Outline, OutlineStyle, draw_outlines, silhouette
from vla_core.scene import Scene, SceneObject
from vla_core.shapes.grasp_state import in_hand

# A thin line, which leaves the colour of a thin object to be seen.
MARK_STYLE = OutlineStyle((255, 255, 255), line_px=1, font_px=12)
FRAME_LONG_EDGE_PX = 768
FRAME_EXPLANATION = (
    "Positions are [x, y, z] in metres, of the middle of each object's box. +x is the front (away from the robot's "
    "base), +y the right and +z up. Left and right are those of someone who faces the robot."
)
GUESS_WARNING = (
    "The labels, and the ids that spell them, are a detector's guesses, and its colours may be off. Where the picture "
    f"disagrees, trust the picture. An '{UNKNOWN_LABEL}' is one that it could not name."
)
EVIDENCE_WORDS = {
    "occluded": "hidden now, and last seen there",
    "predicted": "not seen since the hand moved it",
    "missing": "no longer there: the cameras see that place empty",
}


def view_parts(view: View) -> list[str | bytes]:
    """For a request: the object list, if there is a scene, and one picture from each camera, the main one marked."""
    parts: list[str | bytes] = []
    frames = dict(view.frames)
    if view.scene:
        held = [item.name for item in in_hand(view.scene, view.state)]
        parts.append(object_list(view.scene, view.perceived, held))
    if view.scene and view.picture:
        frames.pop(view.picture.camera, None)
        caption = f"The {view.picture.camera} camera, now, with the objects' outlines and ids drawn on it:"
        parts += [caption, to_jpeg(marked_picture(view.picture, view.scene), FRAME_LONG_EDGE_PX)]
    for camera, frame in frames.items():
        parts += [f"The {camera} camera, now:", to_jpeg(frame, FRAME_LONG_EDGE_PX)]
    return parts


def marked_picture(picture: CameraPicture, scene: Scene, only: Collection[str] | None = None) -> np.ndarray:
    """RGB, with every object but the table outlined and given its id (set-of-mark prompting), or `only` those."""
    masks = {
        item.name: silhouette(item, picture.intrinsics, picture.pose, picture.rgb.shape)
        for item in sorted(scene.objects, key=lambda item: not item.movable)  # loose objects get the best captions
        if not item.is_furniture and item.evidence != "missing"
    }
    marked = masks.keys() if only is None else only
    outlines = [Outline(mask, name, MARK_STYLE) for name, mask in masks.items() if name in marked]
    return draw_outlines(picture.rgb, outlines, unmarked=[mask for name, mask in masks.items() if name not in marked])


def object_list(scene: Scene, perceived: bool, held: Collection[str] = ()) -> str:
    """A line for each object, after what a reader must know of them. `perceived`: the scene comes from cameras."""
    notes = [FRAME_EXPLANATION, GUESS_WARNING] if perceived else [FRAME_EXPLANATION]
    lines = [f"- {item.name}: {'; '.join(_facts(item, scene, held))}" for item in scene.objects]
    return "\n".join([f"The objects, by id. {' '.join(notes)}", *lines])


def _facts(item: SceneObject, scene: Scene, held: Collection[str]) -> list[str]:
    facts = [item.label]
    if colours := known_colours(item.label, item.colours):
        facts.append(f"colour {' and '.join(colours)}")
    facts.append(_mobility(item))
    facts.append(f"position {_in_metres(item.bounds.centre)}")
    facts.append(f"size {_in_metres(item.bounds.size)}")
    if item.name in held:
        facts.append("in the robot's hand")
    elif item.movable and (support := scene.support_of(item)):
        relation, place = support
        facts.append(f"{relation} {place.name}")
    if item.confidence < 1 and item.label != UNKNOWN_LABEL:
        facts.append(f"confidence in the label {item.confidence:.0%}")
    if item.other_labels:
        facts.append(f"may instead be: {', '.join(item.other_labels)}")
    if item.evidence in EVIDENCE_WORDS:
        facts.append(EVIDENCE_WORDS[item.evidence])
    return facts


def _mobility(item: SceneObject) -> str:
    if item.joint:
        percent = round(100 * item.joint.openness)
        return f"part of {item.parent}, {percent}% {'turned on' if item.label == 'knob' else 'open'}"
    if item.movable:
        return "loose"
    return "not moved until it is named" if item.label == UNKNOWN_LABEL else "fixed"


def _in_metres(vector: Array) -> str:
    return "[" + ", ".join(f"{value:.3f}" for value in vector.round(3) + 0.0) + "]"
