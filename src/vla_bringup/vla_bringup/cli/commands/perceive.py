"""`vla perceive`: what the robot would make of a saved RGB-D frame, or of its cameras' view. Nothing moves."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing

from vla_bringup import workspace
from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.cli.live_perception import perceive_live
from vla_bringup.cli.object_report import ObjectReport
from vla_bringup.graphs.hardware import REAL_PIPER
from vla_bringup.graphs.sim import RobotGraphBuilder, with_object_photos
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.status import Refused
from vla_perception.frame_files import SavedFrame
from vla_perception.models import PerceptionModels
from vla_perception.single_frame import perceive_frame
from vla_perception.user_labels import MAX_LABEL_CHARACTERS

MAX_PHRASES = 64


def perceive(arguments: Namespace) -> int:
    phrases = parse_phrases(arguments.find or [])
    if arguments.results.exists() and not arguments.results.is_dir():
        raise Refused(f"{arguments.results} is a file. --out names a folder.")
    report = _from_files(arguments, phrases) if arguments.colour else _from_cameras(arguments, phrases)
    report.write(arguments.results)
    print(report.table())
    print(f"Picture: {arguments.results / 'objects.png'}")
    return 0


def parse_phrases(lists: Sequence[str]) -> list[str]:
    """Each as it was typed, but for the spaces round it. Of two that differ only in case, the first is kept."""
    phrases: dict[str, str] = {}
    for phrase in filter(None, map(str.strip, ",".join(lists).split(","))):
        if len(phrase) > MAX_LABEL_CHARACTERS or not phrase.isprintable() or not any(map(str.isalnum, phrase)):
            raise Refused(
                f"--find cannot look for {phrase[:MAX_LABEL_CHARACTERS]!r}. "
                f'Give phrases of at most {MAX_LABEL_CHARACTERS} characters, between commas: "mug,red bowl".'
            )
        phrases.setdefault(phrase.casefold(), phrase)
    if len(phrases) > MAX_PHRASES:
        raise Refused(f"--find has {len(phrases)} phrases; the limit is {MAX_PHRASES}.")
    return list(phrases.values())


def _from_files(arguments: Namespace, phrases: list[str]) -> ObjectReport:
    refuse_unused(given_options(arguments), "a saved frame", {OptionCondition.LIVE_CAMERAS: False})
    if not arguments.depth:
        raise Refused("A colour picture needs its depth image: vla perceive COLOR DEPTH --intrinsics FX,FY,CX,CY.")
    if arguments.intrinsics is None:
        raise Refused("A saved frame needs its camera's --intrinsics FX,FY,CX,CY, in pixels.")
    frame = SavedFrame.read(arguments.colour, arguments.depth, arguments.intrinsics)
    settings = with_object_photos(robot_settings(arguments), hardware=None)
    models = PerceptionModels(workspace.python_of("models"), settings.segmenter, settings.namer, settings.objects)
    with closing(models):
        objects = perceive_frame(frame.rgb, frame.depth_m, frame.intrinsics, phrases, models)
    found = {item.label for item in objects}
    return ObjectReport(frame.rgb, objects, [phrase for phrase in phrases if phrase not in found])


def _from_cameras(arguments: Namespace, phrases: list[str]) -> ObjectReport:
    if not (arguments.robot or arguments.cell or arguments.suite or arguments.scene):
        raise Refused("Give the files COLOR and DEPTH, or choose live cameras with --cell, --robot or --scene.")
    refuse_unused(given_options(arguments), "live cameras", {OptionCondition.SAVED_FRAME: False})
    if arguments.cell and not arguments.robot:
        arguments.robot = REAL_PIPER
    settings = robot_settings(arguments, clock="lockstep", track="vision", record=False)
    return perceive_live(RobotGraphBuilder.resolve(settings, missions=False), phrases)
