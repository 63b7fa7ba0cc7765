"""Launch arguments: which of a launch's values are meant for our file. `launch` keeps all files' in one table."""

import inspect
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from vla_core.config.spelling import MISSPELLING_SIMILARITY


def own_arguments(context: LaunchContext, known: Collection[str]) -> dict[str, str]:
    """Those passed to the file that is being run, and those of the command line that no file around it declares.

    A passed name that is nearly one of `known` is among them, so that it can be refused.
    """
    ancestors = _entities_being_run()
    depth = next(index for index, entity in enumerate(ancestors) if isinstance(entity, IncludeLaunchDescription))
    passed = [
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in ancestors[depth].launch_arguments
    ]
    typed = {argument.partition(":=")[0] for argument in context.argv}
    declared_outside = {name for entity in ancestors[depth:] for name in _declared_by(entity)}
    names = [name for name in passed if get_close_matches(name, known, cutoff=MISSPELLING_SIMILARITY)]
    names += [name for name in known if name in typed - declared_outside]
    return {name: context.launch_configurations[name] for name in names}


def _entities_being_run() -> list[Any]:
    """The innermost first. `launch` runs them by recursion, and keeps no other record of what included what."""
    kinds = (IncludeLaunchDescription, LaunchDescription)
    frames = [info.frame for info in inspect.stack(context=0)]
    return [entity for frame in frames if isinstance(entity := frame.f_locals.get("entity"), kinds)]


def _declared_by(entity: Any) -> Iterator[str]:
    """Without the files that it includes."""
    if isinstance(entity, DeclareLaunchArgument):
        yield entity.name
    elif isinstance(entity, LaunchDescription | GroupAction):
        for part in entity.describe_sub_entities():
            yield from _declared_by(part)
